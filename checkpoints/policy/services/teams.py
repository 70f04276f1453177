"""The policy names teams, so it may name only those that exist, and they must stay."""

from audit.refusals import Invalid
from checkpoints.models import Job
from checkpoints.policy.queries import current_policy, open_changes
from checkpoints.policy.rules import load_rules
from tenants.models import Tenant
from tenants.reading.similar_names import twin_of


def require_known_teams(tenant: Tenant, rules: bytes) -> None:
    """The caller holds the tenant's lock, so that no team goes before the proposal is stored."""
    names, faults = set(tenant.teams.values_list("name", flat=True)), {}
    for index, rule in enumerate(load_rules(rules)):
        for field, name in {"team": rule.team, "escalate_to": rule.escalate_to}.items():
            if name and name not in names:
                similar = twin_of(name, tenant.teams.values_list("name", flat=True))
                advice = f"Write it as {similar}." if similar else "Make it under Admin, Teams."
                faults[f"rules[{index}].{field}"] = [f"There is no team {name}. {advice}"]
        if rule.escalate_to and rule.team in ("", rule.escalate_to):
            message = "This stands in for the rule’s team, so name another one as the team."
            faults.setdefault(f"rules[{index}].escalate_to", [message])
    if faults:
        raise Invalid(faults)


def rules_by_team(rules: str | bytes) -> dict[str, list[str]]:
    """For each team that the rules name, the names of those rules."""
    naming: dict[str, list[str]] = {}
    for rule in load_rules(rules):
        for team in {rule.team, rule.escalate_to} - {""}:
            naming.setdefault(team, []).append(rule.name)
    return naming


def rules_in_force_by_team(tenant: Tenant) -> dict[str, list[str]]:
    return rules_by_team(current_policy(tenant).rules)


def proposed_teams(tenant: Tenant) -> set[str]:
    proposals = open_changes(tenant, Job.Kind.POLICY)
    return {team for job in proposals for team in rules_by_team(job.request)}
