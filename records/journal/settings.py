"""A tenant's policy, retention, settings, suspension and webhooks."""

from audit.actors import RECOVERY
from audit.columns import columns, save_columns
from audit.keys.keyed_hashes import conceal, disclose
from audit.models import Entry
from audit.recording import INSTALLATION, installation_stream
from checkpoints import events as gate
from checkpoints.jobs.services.jobs import end_job
from checkpoints.models import Job, Policy
from checkpoints.policy.queries import current_policy, open_changes
from checkpoints.policy.services.tallies import prepare_tallies
from records import events as keeping
from records.journal.kinds import Facts, Step, content_of, journaled
from records.models import Retention
from records.queries.retention import current_retention
from tenants.events import Event
from tenants.models import Person, Tenant, Webhook
from tenants.services.flags import raise_flag
from tenants.services.tenants import set_four_eyes
from tenants.services.webhook_log import set_paused


def _cancel_older_proposals(tenant: Tenant, kind: Job.Kind) -> None:
    """Approving a proposal from the backup would undo the later change that is being replayed."""
    for job in open_changes(tenant, kind):
        why = "Waypost was recovered from a backup, and put a later change in force again."
        end_job(job, Job.Status.CANCELLED, actor=RECOVERY, error=why)


def _describe_policy(entry: Entry) -> Facts:
    row = entry.content["row"]
    people = {name: row[name] for name in ("proposed_by_id", "approved_by_id")}
    return {"secret": conceal(entry.log, entry.content["rules"]), **people}


@journaled({gate.Event.POLICY_CHANGED: "Changed the policy"}, describe=_describe_policy)
def _add_policy(step: Step) -> None:
    tenant = step.tenant
    _cancel_older_proposals(tenant, Job.Kind.POLICY)
    policy = Policy.objects.create(
        id=step.event.subject_id,
        tenant=tenant,
        version=current_policy(tenant).version + 1,
        rules=disclose(step.log, step.facts["secret"]),
        proposed_by=Person.objects.filter(id=step.facts["proposed_by_id"]).first(),
        approved_by=Person.objects.filter(id=step.facts["approved_by_id"]).first(),
    )
    prepare_tallies(tenant)
    step.event.about = f"Now version {policy.version}"
    row = columns(policy, "proposed_by_id", "approved_by_id", "created_at")
    step.record(tenant.stream, version=policy.version, rules=policy.rules, job=None, row=row)


@journaled(
    {keeping.Event.RETENTION_CHANGED: "Changed the retention"},
    describe=lambda entry: {name: entry.content["row"][name] for name in ("days", "overrides")},
)
def _add_retention(step: Step) -> None:
    tenant = step.tenant
    _cancel_older_proposals(tenant, Job.Kind.RETENTION)
    before = current_retention(tenant)
    retention = Retention.objects.create(
        id=step.event.subject_id,
        tenant=tenant,
        version=before.version + 1 if before else 1,
        days=step.facts["days"],
        overrides=step.facts["overrides"],
    )
    step.event.about = f"Now version {retention.version}"
    row = columns(retention, "days", "overrides", "job_id", "created_at")
    step.record(tenant.stream, version=retention.version, row=row)


@journaled(
    {Event.SETTINGS_CHANGED: "Changed the four-eyes setting"},
    describe=lambda entry: row if "four_eyes" in (row := entry.content["row"]) else None,
)
def _set_four_eyes(step: Step) -> None:
    tenant, on = step.tenant, step.facts["four_eyes"]
    step.event.about = "On" if on else "Off"
    _cancel_older_proposals(tenant, Job.Kind.FOUR_EYES)
    if tenant.four_eyes != on:
        set_four_eyes(tenant, on, actor=RECOVERY)


@journaled(
    {Event.TOTP_REQUIRED: "Changed the need for an authenticator app"}, describe=content_of("after")
)
def _require_totp(step: Step) -> None:
    tenant, required = step.tenant, step.facts["after"]
    step.event.about = "On" if required else "Off"
    if tenant.requires_totp != required:
        if not required:
            raise_flag(tenant, "stopped requiring an authenticator app", actor=RECOVERY)
        save_columns(tenant, requires_totp=required)
        step.record(tenant.stream, before=not required, after=required)


@journaled(
    {
        Event.TENANT_SUSPENDED: "Suspended the tenant",
        Event.TENANT_REINSTATED: "Lifted the suspension of the tenant",
    },
    describe=lambda entry: None if entry.log_id == INSTALLATION else {},
)
def _suspend_tenant(step: Step) -> None:
    tenant, suspended = step.tenant, step.event.event == Event.TENANT_SUSPENDED
    if suspended != bool(tenant.suspended_at):
        row = save_columns(tenant, suspended_at=step.event.at if suspended else None)
        for stream in (installation_stream(), tenant.stream):
            step.record(stream, slug=tenant.slug, row=row)


_OUTDATES_A_WEBHOOK = {
    Event.WEBHOOK_CHANGED: "Changed a webhook",
    Event.WEBHOOK_SECRET_ROTATED: "Replaced the secret of a webhook",
    Event.WEBHOOK_REMOVED: "Removed a webhook",
}


@journaled(
    {
        **_OUTDATES_A_WEBHOOK,
        Event.WEBHOOK_PAUSED: "Paused a webhook",
        Event.WEBHOOK_RESUMED: "Resumed a webhook",
    }
)
def _pause_webhook(step: Step) -> None:
    """The journal has no address or secret, so after a change an admin must look at it first."""
    webhook, event = step.subject(Webhook), step.event
    earlier = event.recovery.events.filter(subject_id=webhook.id, event__in=_OUTDATES_A_WEBHOOK)
    if is_outdated := event.event in _OUTDATES_A_WEBHOOK or earlier.exists():
        event.outcome, event.about = (
            event.Outcome.LEFT_TO_PEOPLE,
            "It is back unchanged, and paused",
        )
    if webhook.paused != (paused := is_outdated or event.event == Event.WEBHOOK_PAUSED):
        set_paused(webhook, paused, RECOVERY)
