"""Time `verify_log` from inside its process. Needs Django set up."""

import io
import os
import time

from django.core.management import call_command

from audit.actors import COMMAND_LINE
from benchmarks.nodes import peak_megabytes
from tenants.services.tenants import create_tenant


def verify(tenant: str) -> tuple[float, float]:
    """The seconds, and the process's peak memory.

    What any log costs would flatter a ratio. So the process's start and its imports are left out,
    and the time for a new tenant's log is subtracted.
    """
    empty = create_tenant(f"empty-{time.time_ns()}", actor=COMMAND_LINE).slug
    _seconds_for(empty)
    return _seconds_for(tenant) - _seconds_for(empty), peak_megabytes(os.getpid())


def _seconds_for(tenant: str) -> float:
    said, started = io.StringIO(), time.perf_counter()
    call_command("verify_log", tenant=tenant, stdout=said)
    assert f"{tenant}: whole." in said.getvalue()
    return time.perf_counter() - started
