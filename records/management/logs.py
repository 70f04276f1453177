from argparse import ArgumentParser

from django.core.management import CommandError

from audit.models import Log
from audit.recording import installation_stream
from tenants import text
from tenants.models import Tenant


def add_log_choice(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--tenant", metavar="SLUG")
    choice.add_argument(
        "--installation", action="store_true", help="the log of what belongs to no tenant"
    )


def chosen_log(slug: str | None) -> Log:
    """The tenant's log, or the installation's log if `slug` is None."""
    if slug is None:
        return installation_stream().log
    slug = text.storable("tenant", slug.strip().lower())
    if tenant := Tenant.objects.filter(slug=slug).first():
        return tenant.log
    raise CommandError(f"There is no tenant {slug!r}.")
