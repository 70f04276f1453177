"""Time `verify_log` from inside its process. Needs Django set up."""

import hashlib
import hmac
import io
import json
import os
import resource
import time
from unittest import mock

from django.core.management import call_command
from django.db import connection

from audit.actors import COMMAND_LINE
from benchmarks.nodes import peak_megabytes
from records.checks import schedule
from records.checks.whole_log import PARTS
from records.models import Verification
from records.services import verification
from tenants.models import Tenant
from tenants.services.tenants import create_tenant


def verify(tenant: str) -> tuple[float, float]:
    """The seconds, and the peak memory of the largest process.

    What any log costs would flatter a ratio. So the process's start and its imports are left out,
    and the time for a new tenant's log is subtracted.
    """
    empty = create_tenant(f"empty-{time.time_ns()}", actor=COMMAND_LINE).slug
    _seconds_for(empty)
    seconds = _seconds_for(tenant) - _seconds_for(empty)
    helpers = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return seconds, max(peak_megabytes(os.getpid()), helpers)


def bare_hashing() -> float:
    """The seconds to read each entry, write it as JSON, hash it and make a MAC.

    It uses none of Waypost's code, so it stays a yardstick as that changes.
    """
    started = time.perf_counter()
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM audit_entry")
        for row in cursor:
            digest = hashlib.sha256(json.dumps(row, default=str).encode()).digest()
            hmac.digest(b"key", digest, "sha256")
    return time.perf_counter() - started


def daily(tenant: str) -> float:
    """The mean seconds of a week's daily verifications, after a full one."""
    log = Tenant.objects.get(slug=tenant).log
    started = time.perf_counter()
    with mock.patch.object(schedule, "FEW_ENTRIES", 0):
        for _ in range(PARTS):
            result = verification.verify(Verification(log=log, is_full=False), actor=COMMAND_LINE)
            assert not result.is_full
            assert not result.damage_count
    return (time.perf_counter() - started) / PARTS


def _seconds_for(tenant: str) -> float:
    said, started = io.StringIO(), time.perf_counter()
    call_command("verify_log", tenant=tenant, stdout=said)
    assert f"{tenant}: whole." in said.getvalue()
    return time.perf_counter() - started
