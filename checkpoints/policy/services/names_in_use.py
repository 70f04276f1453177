"""The names that a tenant's agents have really used, for whoever writes a rule.

They come from the newest actions of runs that are not restricted, whoever asks. No value leaves.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Length

from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.parameters import name_of, nouns_of, same_name, words_of
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import load
from checkpoints.events import Event
from checkpoints.models import Action, Run
from checkpoints.policy.conditions import covers
from checkpoints.policy.field_names import FieldName, FieldNames
from checkpoints.policy.queries import unrestricted_actions
from checkpoints.policy.services.records import lookups_of
from checkpoints.visibility.masking import secrets_among, secrets_of
from tenants.access import Right, may, require
from tenants.models import Person, Tenant

NEWEST_ACTIONS = 2000
_MOST_READ = 200
_LARGEST_PARAMETERS = 64 * 1024
_MOST_RUNS = 30
_MOST_CALLS_OF_A_RUN = 50
_SECONDS_FOR_RUNS = 1.0
_MOST_OFFERED = 100
# A name such as `refund_4421486` or `mail:kim@example.com` tells what the action was about.
_HOLDS_AN_IDENTIFIER = re.compile(r"(\d.*){3}|[@\s]")


@dataclass(frozen=True)
class LookupInUse:
    name: str
    count: int
    arguments: list[FieldName]
    fields: list[FieldName]

    def match_for(self, parameters: Sequence[FieldName]) -> tuple[tuple[str, str | None], ...]:
        """Pair its arguments with the parameters of the same name. Values play no part."""
        arguments, candidates = _single(self.arguments), _single(parameters)
        pairs = [
            (argument, parameter)
            for argument in arguments
            for parameter in [each for each in candidates if self._are_alike(argument, each)][:1]
        ]
        return tuple(pairs or [(each, None) for each in arguments[:1]])

    def _are_alike(self, argument: str, parameter: str) -> bool:
        """`id` in `get_order` is `order_id` too."""
        ours, theirs = (name_of(tuple(pointers.split(each))) for each in (argument, parameter))
        is_its_id = words_of(ours) == ("id",) == words_of(theirs)[-1:]
        return same_name(ours, theirs) or (is_its_id and nouns_of(theirs) <= {*words_of(self.name)})


@dataclass
class NamesInUse:
    actions: Counter[str] = field(default_factory=Counter)
    agents: Counter[str] = field(default_factory=Counter)
    # The rest is of the actions that the rule covers.
    covered: int = 0
    parameters: list[FieldName] = field(default_factory=list)
    lookups: list[LookupInUse] = field(default_factory=list)
    # The agents that send a run's own name as its `user_id`, as LangGraph's saver does.
    agents_without_users: list[str] = field(default_factory=list)
    lacks_customers: bool = False

    def lookup(self, name: str) -> LookupInUse | None:
        return next((each for each in self.lookups if each.name == name), None)


def names_in_use(
    tenant: Tenant, *, actor: Person, action: str, agents: Collection[str]
) -> NamesInUse:
    """`action` and `agents` are those of the rule that is being written."""
    require(actor, Right.DRAFT_POLICY, tenant.id)
    is_reader = may(actor, Right.READ, tenant.id)
    newest = unrestricted_actions(tenant).order_by("-claimed_at")[:NEWEST_ACTIONS]
    is_masked = _masks(secrets_among(Run.objects.filter(id__in=newest.values("run"))))

    @cache
    def is_offered(name: str) -> bool:
        return not is_masked(name) and (is_reader or not _HOLDS_AN_IDENTIFIER.search(name))

    rows = newest.annotate(is_thread=Q(run__user_id=F("run__name")))
    found = rows.values_list("id", "name", "agent__name", "is_thread", "run__customer", named=True)
    # A name that is not offered is covered by nothing, or patterns could be used to spell it out.
    offered = [row for row in found if is_offered(row.name)]
    covered = [row for row in offered if covers(action, agents, row.name, row.agent__name)]
    names = NamesInUse(
        actions=Counter(dict(Counter(row.name for row in offered).most_common(_MOST_OFFERED))),
        agents=Counter(row.agent__name for row in found),
        covered=len(covered),
        agents_without_users=sorted({row.agent__name for row in covered if row.is_thread}),
        lacks_customers=any(not row.run__customer for row in covered),
    )
    sample = list(_small(Action.objects.filter(id__in=[row.id for row in covered[:_MOST_READ]])))
    names.parameters = _parameters(sample).names(for_a_reader=is_reader)[:_MOST_OFFERED]
    names.lookups = _lookups(
        list(dict.fromkeys(each.run for each in sample)),
        lambda name: name not in names.actions and is_offered(name),
        is_reader=is_reader,
    )
    content = {"what": "the names of actions and their fields"}
    record(actor.stream_in(tenant), Event.LISTED, actor=actor, content=content)
    return names


def _small(actions: QuerySet[Action]) -> QuerySet[Action]:
    rows = actions.alias(size=Length("encrypted_claimed_params"))
    rows = rows.filter(size__lte=_LARGEST_PARAMETERS).select_related("run__stream")
    return rows.defer("encrypted_result", "encrypted_other_report").order_by("-claimed_at")


def _masks(secrets: frozenset[str]) -> Callable[[str], bool]:
    masker = Masker(known=secrets)
    return lambda text: visible(masker.mask_text(text)) != text


def _parameters(actions: Sequence[Action]) -> FieldNames:
    names = FieldNames(are_arguments=True)
    for action in actions:
        with suppress(Damaged, Erased):
            is_masked = _masks(secrets_of(action))
            names.add(load(action.claimed_params), user=action.run.user_id, is_masked=is_masked)
    return names


def _lookups(
    runs: Sequence[Run], is_offered: Callable[[str], bool], *, is_reader: bool
) -> list[LookupInUse]:
    arguments: dict[str, FieldNames] = defaultdict(lambda: FieldNames(are_arguments=True))
    results: dict[str, FieldNames] = defaultdict(lambda: FieldNames(are_arguments=False))
    deadline = time.monotonic() + _SECONDS_FOR_RUNS
    for run in runs[:_MOST_RUNS]:
        with suppress(Damaged, Erased):
            is_masked = _masks(secrets_of(run))
            for call in list(lookups_of(run))[:_MOST_CALLS_OF_A_RUN]:
                if is_offered(call.name):
                    arguments[call.name].add(call.arguments, user=run.user_id, is_masked=is_masked)
                    results[call.name].add(call.result, user=run.user_id, is_masked=is_masked)
        if time.monotonic() > deadline:
            break
    found = [
        LookupInUse(
            name,
            each.count,
            each.names(for_a_reader=is_reader)[:_MOST_OFFERED],
            results[name].names(for_a_reader=is_reader)[:_MOST_OFFERED],
        )
        for name, each in arguments.items()
    ]
    return sorted(found, key=lambda each: (-each.count, each.name))[:_MOST_OFFERED]


def _single(fields: Sequence[FieldName]) -> list[str]:
    return [each.pointer for each in fields if pointers.EACH not in pointers.split(each.pointer)]
