"""One case: both versions side by side, with their grounds and what today's policy would say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.keys.encryption import Damaged
from checkpoints.content.diffs.action_rows import ShownPair
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.phrases import count
from checkpoints.content.grounds.shown import ActionWarning
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import load
from checkpoints.desk.pages.places import Origin, Places
from checkpoints.desk.pages.record_cards import RecordCard, record_cards
from checkpoints.desk.pages.review_facts import HistoryLine, decisions_of
from checkpoints.gate.queries.replay_cases import candidate_actions, original_actions
from checkpoints.grounds.services import grounds_of
from checkpoints.models import Action, ReplayCase
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import Rule, load_rules
from checkpoints.policy.services.judging import judge_action
from checkpoints.policy.verdicts import Verdict
from checkpoints.replays.pages.case_rows import CaseRow, Narrowing, row_of
from checkpoints.replays.pages.courses import courses_of
from checkpoints.replays.pages.replay import open_replay
from checkpoints.replays.queries.replays import find_case
from checkpoints.replays.services.viewing import view_case
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.visibility.masking import secrets_of
from tenants.models import Person

# Later actions of a case are shown without their grounds, which each take a search of the run.
_MOST_WITH_GROUNDS = 12


@dataclass(frozen=True)
class Side:
    """What stood behind one version's action."""

    action: Action
    sources: dict[Path, Origin]
    warnings: list[ActionWarning]
    records: list[RecordCard]
    decisions: list[HistoryLine]
    policy: str


class Place(NamedTuple):
    number: int = 0
    total: int = 0
    previous: str = ""
    next: str = ""


@require_safe
def case_page(request: HttpRequest, replay_id: UUID, case_id: UUID) -> HttpResponse:
    person, replay = open_replay(request, replay_id)
    case = find_case(person, replay, case_id)
    view_case(case, actor=person)
    narrowing, row = Narrowing.of(request), row_of(case)
    context: dict[str, Any] = {"pairs": [(pair, ()) for pair in row.pairs]}
    try:
        context = _with_grounds(row, person)
    except Damaged:
        row = replace(row, is_damaged=True)
    source, fork = case.source, case.fork
    context |= {
        "replay": replay,
        "case": case,
        "run": source,
        "row": row,
        "row_query": narrowing.query,
        "place": _place(case, narrowing, person),
    }
    last = source.checkpoints.filter(seq=case.last_seq).first()
    # A chat's last state holds later turns too, which the case is not about.
    if case.verdict and not case.turn and last and fork and fork.head_id:
        context["compare_url"] = comparison_url(last.id, fork.head_id)
    return render(request, "replays/case.html", context)


def _with_grounds(row: CaseRow, person: Person) -> dict[str, Any]:
    case = row.case
    actions = [*original_actions(case), *(candidate_actions(case) if case.verdict else ())]
    documents = (load(raw) for each in actions for raw in (each.claimed_params, each.params))
    lens = Lens(*documents, known=secrets_of(case.source, case.fork))
    rules = load_rules(current_policy(case.source.tenant).rules)
    by_id = {str(action.id): action for action in actions}
    pairs: list[tuple[ShownPair, Sequence[Side | None]]] = []
    records: tuple[list[RecordCard], list[RecordCard]] = [], []
    for pair in row.pairs[:_MOST_WITH_GROUNDS]:
        sides = [
            _side(by_id[attempt.id], person, lens, rules) if attempt else None
            for attempt in (pair.original, pair.candidate)
        ]
        rows = [
            each._replace(sources=[side and side.sources.get(each.path) for side in sides])
            for each in pair.rows
        ]
        pairs.append((replace(pair, rows=rows), sides))
        for side, cards in zip(sides, records, strict=True):
            titles = {card.title for card in cards}
            cards += [card for card in side.records if card.title not in titles] if side else []
    pairs += [(pair, ()) for pair in row.pairs[_MOST_WITH_GROUNDS:]]
    return {"pairs": pairs, **courses_of(case, lens, records)}


def _side(action: Action, person: Person, lens: Lens, rules: Sequence[Rule]) -> Side:
    grounds = grounds_of(action, person, lens)
    of_values = [each.place for each in grounds.values]
    places = Places(action.run, of_values + [each.place for each in grounds.records])
    review = getattr(action, "review", None)
    return Side(
        action,
        {each.path: places.of_value(each) for each in grounds.values if not each.edited},
        grounds.warnings,
        [card._replace(is_open=False) for card in record_cards(grounds.records, places)],
        decisions_of(review, lens, revealed=False) if review else [],
        _policy_sentence(action, rules, lens),
    )


def _policy_sentence(action: Action, rules: Sequence[Rule], lens: Lens) -> str:
    sentence = _in_words(judge_action(action, rules), lens)
    if any(rule.measures and rule.covers(action.name, action.run.agent.name) for rule in rules):
        return f"{sentence} That counts this action alone in the policy’s totals."
    return sentence


def _in_words(verdict: Verdict, lens: Lens) -> str:
    asks = f"Asks for {count(verdict.approvals, 'approval')}"
    if verdict.rule is None:
        return f"{asks}, since no rule covers it."
    rule = f"the rule “{lens.text(verdict.rule.name)}”"
    if verdict.denied:
        return f"Denies it, by {rule}."
    if verdict.unclear:
        return f"{asks}, since {rule} cannot be evaluated."
    if verdict.negative:
        return f"{asks}, since a number is negative and {rule} sets no lower bound."
    return f"{'Lets the agent act alone' if verdict.frees else asks}, by {rule}."


def _place(case: ReplayCase, narrowing: Narrowing, person: Person) -> Place:
    ids = list(narrowing.cases(case.replay, person).values_list("id", flat=True))
    if case.id not in ids or len(ids) == 1:
        return Place()
    at = ids.index(case.id)

    def address(other: int) -> str:
        if not 0 <= other < len(ids):
            return ""
        neighbour = ReplayCase(id=ids[other], replay_id=case.replay_id)
        return neighbour.get_absolute_url() + narrowing.query

    return Place(at + 1, len(ids), address(at - 1), address(at + 1))
