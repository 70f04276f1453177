"""How each page of a run begins."""

from uuid import UUID

from django.http import HttpRequest

from checkpoints.models import Run
from checkpoints.visibility.lookups import find_run
from tenants.models import Person
from tenants.pages.current import signed_in, switch_to


def open_run(request: HttpRequest, run_id: UUID) -> tuple[Person, Run]:
    """The signed-in person, and the run if they may see it. The page then acts in its tenant."""
    person = signed_in(request)
    run = find_run(person, run_id)
    switch_to(request, run.tenant_id)
    return person, run
