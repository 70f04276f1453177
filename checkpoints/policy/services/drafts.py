"""Draft a change of policy rule by rule, and propose it or hand it to an admin who does."""

import json
from typing import Any, TypeAlias, cast

from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.recording import record
from audit.refusals import Invalid, TooLarge, find_one
from audit.transactions import service
from checkpoints.content.parsing.values import dump, load
from checkpoints.events import Event
from checkpoints.models import Job, PolicyDraft
from checkpoints.policy.queries import current_policy
from checkpoints.policy.services.policy import propose_policy
from checkpoints.policy.services.teams import require_known_teams
from checkpoints.policy.services.validation import checked_rules, require_known_agents
from checkpoints.runs.services import json_limits
from tenants import text
from tenants.access import Right, require
from tenants.models import Person, Tenant

# A rule as the policy stores it. One that is not edited is never taken apart.
StoredRule: TypeAlias = dict[str, Any]
# What a rule's form sent, by the names of its fields.
Typed: TypeAlias = dict[str, list[str]]

# The key of a rule that is not in the draft yet.
NEW = "new"
_MOST_UNSAVED_BYTES = 1024 * 1024


def own_draft(tenant: Tenant, *, actor: Person) -> PolicyDraft:
    """Without one, an unsaved copy of the policy in force."""
    require(actor, Right.DRAFT_POLICY, tenant.id)
    draft = tenant.policy_drafts.filter(author=actor, job=None).first()
    if draft is None or draft.rules == _base(draft):
        draft = draft or PolicyDraft(tenant=tenant, author=actor)
        in_force = current_policy(tenant)
        draft.based_on, draft.rules = in_force.version, dump(load(in_force.rules))
    return draft


def rules_by_key(rules: bytes | str) -> dict[str, StoredRule]:
    """A key stands for a rule's name in an address, and stays while other rules come and go."""
    return {key_of(rule["name"]): rule for rule in cast(list[StoredRule], load(rules))}


def key_of(name: str) -> str:
    return _keyed_hash(dump(name))[:16]


def digest_of(rule: StoredRule) -> str:
    return _keyed_hash(dump(rule))[:32]


def base_rules(draft: PolicyDraft) -> dict[str, StoredRule]:
    return rules_by_key(_base(draft))


def unsaved_forms(draft: PolicyDraft) -> dict[str, Typed]:
    return cast(dict[str, Typed], json.loads(draft.unsaved or b"{}"))


@service
def keep_unsaved(tenant: Tenant, *, actor: Person, key: str, typed: Typed | None) -> None:
    """Keep what is typed into a rule's form, or with None forget it."""
    draft = _lock_own(tenant, actor)
    _set_unsaved(draft, key, typed)
    draft.save()


def check_rules(tenant: Tenant, rules: bytes) -> None:
    """Raises `Invalid` with what a proposal of them would be refused for."""
    rules = checked_rules(rules)
    require_known_agents(tenant, rules)
    require_known_teams(tenant, rules)


def check_rule(draft: PolicyDraft, key: str, rule: StoredRule) -> None:
    """Raises `Invalid` with the faults of this rule alone, by their places in it."""
    others = [each for other, each in rules_by_key(draft.rules).items() if other != key]
    # The other rules stand in by their names, since a fault of theirs is not for this one to mend.
    stand_ins = [{"name": each["name"], "action": "*", "approvals": 1} for each in others]
    try:
        check_rules(draft.tenant, dump([*stand_ins, rule]))
    except Invalid as invalid:
        own = f"rules[{len(others)}]."
        errors = {place.removeprefix(own): said for place, said in invalid.errors.items()}
        raise Invalid(errors) from None


@service
def put_rule(tenant: Tenant, *, actor: Person, key: str, rule: StoredRule | None) -> None:
    """Add a rule, replace the one with this key, or with None remove it."""
    draft = _lock_own(tenant, actor)
    rules = rules_by_key(draft.rules)
    if rule is None:
        rules.pop(key, None)
    else:
        check_rule(draft, key, rule)
        rules[key] = rule
    _set_unsaved(draft, key, None)
    _set_rules(draft, rules)


@service
def rebase_draft(tenant: Tenant, *, actor: Person) -> None:
    """Make the draft's changes to the version that is now in force."""
    draft, in_force = _lock_own(tenant, actor), current_policy(tenant)
    base, own = base_rules(draft), rules_by_key(draft.rules)
    removed = base.keys() - own.keys()
    rules = {key: rule for key, rule in rules_by_key(in_force.rules).items() if key not in removed}
    draft.based_on = in_force.version
    _set_rules(draft, rules | {key: rule for key, rule in own.items() if rule != base.get(key)})


@service
def discard_draft(tenant: Tenant, *, actor: Person) -> None:
    require(actor, Right.DRAFT_POLICY, tenant.id)
    tenant.policy_drafts.filter(author=actor, job=None).delete()


@service
def hand_over_draft(draft: PolicyDraft, *, actor: Person, reason: str) -> None:
    draft = _lock(draft, actor)
    check_rules(draft.tenant, draft.rules)
    draft.handed_over_at, draft.reason = timezone.now(), text.prose("reason", reason)
    draft.save()
    content = {"rules_sha256": json_limits.sha256(draft.rules), "reason": draft.reason}
    record(draft.stream, Event.POLICY_DRAFTED, actor=actor, subject=draft.id, content=content)


@service
def return_draft(draft: PolicyDraft, *, actor: Person) -> None:
    """Take a draft back from the admins, or as an admin give it back."""
    draft = _lock(draft, actor)
    if draft.handed_over_at:
        draft.handed_over_at = None
        draft.save()
        record(draft.stream, Event.POLICY_DRAFT_RETURNED, actor=actor, subject=draft.id)


@service
def propose_draft(draft: PolicyDraft, *, actor: Person, reason: str) -> Job:
    draft = _lock(draft, actor)
    job = propose_policy(
        draft.tenant, actor=actor, rules=draft.rules, reason=reason, based_on=draft.based_on
    )
    draft.job, draft.unsaved = job, b""
    draft.save()
    return job


def _lock(draft: PolicyDraft, actor: Person) -> PolicyDraft:
    drafts = PolicyDraft.objects.visible_to(actor).select_for_update(no_key=True)
    return find_one(drafts.filter(id=draft.id), "draft")


def _lock_own(tenant: Tenant, actor: Person) -> PolicyDraft:
    """The person's row is locked, since there may be no draft yet."""
    Person.objects.select_for_update(no_key=True).get(id=actor.id)
    list(tenant.policy_drafts.filter(author=actor, job=None).select_for_update(no_key=True))
    return own_draft(tenant, actor=actor)


def _set_rules(draft: PolicyDraft, rules: dict[str, StoredRule]) -> None:
    """Admins are shown only what its author has handed over, so a change takes the draft back."""
    changed = dump(list(rules.values()))
    if changed != draft.rules:
        draft.rules, draft.handed_over_at = changed, None
    draft.save()


def _set_unsaved(draft: PolicyDraft, key: str, typed: Typed | None) -> None:
    known = {NEW, *rules_by_key(draft.rules)} - {key}
    forms = {other: each for other, each in unsaved_forms(draft).items() if other in known}
    unsaved = json.dumps(forms | ({key: typed} if typed else {})).encode()
    if len(unsaved) > _MOST_UNSAVED_BYTES:
        raise TooLarge("What is typed into rules that are not saved", _MOST_UNSAVED_BYTES)
    draft.unsaved = unsaved


def _base(draft: PolicyDraft) -> bytes:
    policy = draft.tenant.policies.filter(version=draft.based_on).first()
    return dump(load(policy.rules if policy else "[]"))


def _keyed_hash(content: bytes) -> str:
    """Keyed, since a plain hash would give away a masked value in a rule."""
    return salted_hmac("policy draft", content, algorithm="sha256").hexdigest()
