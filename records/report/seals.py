"""Whether the record is sealed and whole. This section is never empty."""

from django.db.models import Count, Q
from django.urls import reverse
from django.utils import dateformat, timezone

from audit.models import Seal
from checkpoints.content.display.phrases import count
from checkpoints.models import Run
from records.models import Verification
from records.queries.integrity import IntegrityStatus, integrity_status
from records.report.structure import Column, Row, Scope, Section, Table

_FIGURES = (
    Column("seals", "Seals signed", "Signed fingerprints of the log, kept outside the database."),
    Column("verifications", "Verifications", "Checks of the record against log and seals."),
    Column("full", "In full", "Those of them that checked all of it at once, and not a part."),
    Column("failed", "Found damage", "Those of them that found something altered or missing."),
)
_STATE = (Column("what", "What"), Column("state", "State"), Column("at", "When"))


def seals_section(scope: Scope) -> Section:
    section, log = Section("seals", "Seals and verification"), scope.tenant.log_id
    now, before = (
        Verification.objects.filter(period.holds("ended_at"), log=log).aggregate(
            verifications=Count("id"),
            full=Count("id", filter=Q(is_full=True)),
            failed=Count("id", filter=Q(damage_count__gt=0)),
        )
        | {"seals": Seal.objects.filter(period.holds("at"), origin__log=log).count()}
        for period in scope.periods
    )
    section.compare(_FIGURES, now, before)
    status = integrity_status(scope.person, scope.tenant)
    section.alerts = _alerts(status)
    if damaged := list(Run.objects.damaged().filter(scope.runs()).values_list("id", flat=True)):
        scope.named_runs.update(damaged)
        section.alerts.append(
            f"Damage was found in {count(len(damaged), 'run')} that you may see, so decisions "
            "and names in this report may be forged."
        )
    if status.seal and not now["seals"]:
        section.alerts.append("No seal was signed in this period.")
    if now["failed"]:
        section.alerts.append(
            f"{count(now['failed'], 'verification')} in this period found damage."
        )
    section.tables.append(Table("state", "As it stands now", _STATE, _state(scope, status)))
    return section


def _alerts(status: IntegrityStatus) -> list[str]:
    alerts = []
    if status.sealing_trouble:
        alerts.append(f"Sealing has stopped: {status.sealing_trouble}.")
    if not status.seal:
        alerts.append("The log has no seals, so nothing outside the database vouches for it.")
    elif status.seal_is_overdue:
        signed = dateformat.format(timezone.localtime(status.seal.at), "j M Y, H:i T")
        alerts.append(f"The next seal is overdue. The last one was signed on {signed}.")
    if not status.last:
        alerts.append("The record has not been verified yet.")
    elif status.last.damage_count:
        alerts.append("The last verification found damage, so these figures may be wrong.")
    return alerts


def _state(scope: Scope, status: IntegrityStatus) -> list[Row]:
    seal, last = status.seal, status.last
    sealed = f"Seal {seal.number:,} of {seal.origin.name}" if seal else "No seals"
    since = last.all_checked_since if last else None
    whole = (
        "No damage in what is new, or in the part that was due" if since else "The record is whole"
    )
    verdict = "Damage found" if last and last.damage_count else whole
    verified_at = last.ended_at if last else None
    lines = [
        ("Last seal", sealed, seal.at if seal else None),
        ("Last verification", verdict if last else "Not verified yet", verified_at),
        *([("The rest of the record", "Last checked at or after", since)] if since else []),
        *(("Damage", each.text, verified_at) for each in status.damage),
    ]
    if status.is_partial:
        lines.append(("Damage", "There is more. `waypost verify_log` lists it all.", verified_at))
    url = f"{reverse('integrity')}?tenant={scope.tenant.slug}"
    return [Row({"what": what, "state": state, "at": at}, url=url) for what, state, at in lines]
