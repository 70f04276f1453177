"""How each version went through a case: its words and calls, or its steps. All of it is masked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.display.phrases import cut, error_gist, gist, humanise
from checkpoints.content.masking.lens import Lens
from checkpoints.content.masking.masker import Masker
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.desk.pages.places import turn_url
from checkpoints.desk.pages.record_cards import RecordCard
from checkpoints.models import Checkpoint, ReplayCase, Run
from checkpoints.replays.queries.cases import candidate_turns, original_turns

_MOST = 20
_LONGEST_TEXT = 1500


class ShownCall(NamedTuple):
    name: str
    arguments: str
    result: str
    error: bool


class Said(NamedTuple):
    role: str
    text: str
    calls: list[ShownCall]


class Course(NamedTuple):
    heading: str
    link: str
    run: Run
    said: list[Said]
    steps: list[Checkpoint]
    is_shortened: bool
    records: list[RecordCard]


def courses_of(case: ReplayCase, lens: Lens, records: Sequence[list[RecordCard]]) -> dict[str, Any]:
    """`records` are those behind the original's actions, and those behind the candidate's."""
    source, fork = case.source, case.fork
    turns = original_turns(case) if case.turn else []
    steps = source.checkpoints.filter(
        seq__gt=case.start.seq if case.start else 0, seq__lte=case.last_seq
    )
    heading, link = "How the original went on", "Open the run"
    courses = [_course(heading, link, source, turns, steps, lens, records[0])]
    if fork and case.verdict:
        began = fork.checkpoints.filter(
            kind__in=(Checkpoint.Kind.FORKED, Checkpoint.Kind.RESTORED)
        ).latest("seq")
        said = candidate_turns(case) if case.turn else []
        steps = fork.checkpoints.filter(seq__gt=began.seq)
        heading, link = "How the new version went on", "Open its fork"
        courses.append(_course(heading, link, fork, said, steps, lens, records[1]))
    if not case.turn:
        return {"courses": courses}
    before = transcript_of(source).numbered([case.turn - 1]).values()
    asked = [each for each in before if each.role == "assistant" and not each.calls]
    return {
        "courses": courses,
        "opening": [_said(each, lens) for each in (*asked, *turns[:1])],
        "opening_url": turn_url(source, case.turn),
    }


def _course(
    heading: str,
    link: str,
    run: Run,
    turns: Sequence[Turn],
    steps: QuerySet[Checkpoint],
    lens: Lens,
    records: list[RecordCard],
) -> Course:
    own = [each for each in turns if each.role == "assistant"]
    said = [_said(each, lens) for each in own[:_MOST]]
    saved = [] if turns else list(steps.filter(namespace="").order_by("seq")[: _MOST + 1])
    is_shortened = max(len(own), len(saved), *(len(each.calls) for each in own)) > _MOST
    return Course(heading, link, run, said, saved[:_MOST], is_shortened, records)


def _said(turn: Turn, lens: Lens) -> Said:
    calls = turn.calls[:_MOST]
    masker = Masker(*([each.arguments, each.result] for each in calls), known=lens.secrets)
    return Said(
        turn.role,
        cut(masker.mask_text(turn.text), _LONGEST_TEXT),
        [
            ShownCall(
                humanise(masker.mask_text(each.name)),
                gist(masker.lazily(each.arguments)) if each.arguments else "",
                _result(each, masker) if each.result else "",
                each.error,
            )
            for each in calls
        ],
    )


def _result(call: Call, masker: Masker) -> str:
    return (error_gist if call.error else gist)(masker.lazily(call.result), 160)
