"""Each change of the policy and of the four-eyes setting that came into force."""

from checkpoints.content.parsing.values import load
from checkpoints.models import Job
from checkpoints.policy.queries import Version, versions
from checkpoints.policy.rule_sentences import rule_sentence
from checkpoints.visibility.masking import masked
from records.report.structure import Cells, Column, Row, Scope, Section, Table

_FIGURES = (
    Column("versions", "New versions", "Versions of the policy that came into force."),
    Column("four_eyes", "Changes to four eyes", "Times that four eyes was turned on or off."),
)
_CHANGES = (
    *(Column("change", "Change"), Column("at", "In force from")),
    *(Column("proposed_by", "Proposed by"), Column("approved_by", "Approved by")),
    *(Column("rules", "What changed"), Column("reason", "Reason")),
)


def policy_section(scope: Scope) -> Section:
    section, tenant = Section("policy", "Policy changes"), scope.tenant
    switches = tenant.jobs.filter(kind=Job.Kind.FOUR_EYES, status=Job.Status.DONE)
    now, before = (
        {
            "versions": tenant.policies.filter(period.holds("created_at")).count(),
            "four_eyes": switches.filter(period.holds("ended_at")).count(),
        }
        for period in scope.periods
    )
    section.compare(_FIGURES, now, before)
    new = tenant.policies.filter(scope.period.holds("created_at"))
    numbers = list(new.values_list("version", flat=True))
    made = versions(tenant, min(numbers), max(numbers)) if numbers else []
    dated = [(each.policy.created_at, _version(each)) for each in made]
    switched = switches.filter(scope.period.holds("ended_at"))
    for job in switched.select_related("asked_by", "approved_by", "tenant__stream"):
        dated.append((job.ended_at or job.created_at, _switch(job)))
    rows = [row for _, row in sorted(dated, key=lambda each: each[0])]
    section.tables.append(Table("changes", "Each change", _CHANGES, rows))
    return section


def _version(version: Version) -> Row:
    policy, lines = version.policy, []
    for change in version.changes:
        what = (
            "Changed" if change.before and change.after else "Added" if change.after else "Removed"
        )
        now, was = (rule and rule_sentence(rule) for rule in (change.after, change.before))
        sentences = f"{now} Before: {was}" if now and was else now or was
        lines.append(f"{what} “{change.name}”: {sentences}")
    cells: Cells = {
        "change": f"Version {policy.version}",
        "at": policy.created_at,
        "proposed_by": policy.proposed_by.username if policy.proposed_by else "",
        "approved_by": policy.approved_by.username if policy.approved_by else "Nobody else",
        "rules": masked("\n".join(lines)) or "No rule differs.",
        "reason": masked(policy.job.reason) if policy.job else "Restored by a recovery.",
    }
    return Row(cells, url=policy.job.get_absolute_url() if policy.job else "")


def _switch(job: Job) -> Row:
    cells: Cells = {
        "change": "Four eyes",
        "at": job.ended_at,
        "proposed_by": job.asked_by.username,
        "approved_by": job.approved_by.username if job.approved_by else "Nobody else",
        "rules": f"Turned {'on' if load(job.request) is True else 'off'}.",
        "reason": masked(job.reason),
    }
    return Row(cells, url=job.get_absolute_url())
