"""A run's log in a pack's report: each entry, with what it holds that the timeline leaves out."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from audit.chains import entries_of
from audit.models import Entry
from checkpoints.content.display.phrases import humanise
from checkpoints.content.display.sentences import Wording
from checkpoints.content.parsing.graph_states import GraphState, read_task
from checkpoints.content.parsing.tags import PlanStep, plan_steps, tag_values
from checkpoints.content.parsing.values import Value, load
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.timeline.queries.places import ACTIONS, STEPS
from records.queries.pack_files import count_task_outputs, task_outputs
from records.reading.sentences import remark, sentence

_TEXTS = {"summary": "Summary", "error": "Error", "why_not_run": "Why it was not run"}
_REPORTS = {"report": "Reported", "replaced": "In place of"}
# What a task of LangGraph's functional API returned, which no checkpoint takes in.
_RETURNED = "__return__"


class LogRow(NamedTuple):
    entry: Entry
    sentence: str
    # Each with its heading, and masked.
    details: list[tuple[str, str]]


def log_rows(run: Run, wording: Wording) -> Iterator[LogRow]:
    details = _Details(run, wording)
    for entry in entries_of(run.stream):
        said = [(heading, text) for heading, text in details.of(entry) if text]
        yield LogRow(entry, wording.text(sentence(entry)), said)


class _Details:
    """Takes a run's entries in order, since it tells only what changed in a plan or in tags."""

    def __init__(self, run: Run, wording: Wording) -> None:
        self.run, self.wording = run, wording
        self.plan: list[PlanStep] = []
        self.tags: dict[str, list[str]] = {}
        self.outputs, self.outputs_of_entry = task_outputs(run), count_task_outputs(run)
        self.continued = set(run.checkpoints.values_list("namespace", "framework_parent_id"))

    def of(self, entry: Entry) -> Iterator[tuple[str, str]]:
        content, text = entry.content, self.wording.text
        yield "Reason", text(remark(entry))
        for name, heading in _TEXTS.items():
            yield heading, text(content.get(name) or "")
        for name, heading in _REPORTS.items():
            if content.get(name):
                yield heading, self._document(load(content[name]))
        if entry.event in STEPS:
            yield from self._step(entry)
        elif entry.event in ACTIONS:
            yield "Key", text(content.get("key", ""))
        elif entry.event == Event.REVIEW_ASKED:
            for team, escalate_to, _ in content["row"].get("routes", ()):
                overdue = f", or once overdue {escalate_to}" if escalate_to else ""
                yield "For the team", text(f"{team}{overdue}") if team else ""
        for row, output in islice(self.outputs, self.outputs_of_entry[entry.id]):
            is_taken_in = (row.namespace, row.framework_id) in self.continued
            shown = GraphState(b"{}").view(
                write
                for write in read_task(output)
                if not is_taken_in or write.is_special or write.channel == _RETURNED
            )
            if isinstance(shown, dict) and shown:
                yield "Put out, and in no checkpoint", self._document(shown["pending_writes"])

    def _step(self, entry: Entry) -> Iterator[tuple[str, str]]:
        for name, values in tag_values(entry.content["tags"]).items():
            if self.tags.get(name) != values:
                self.tags[name] = values
                yield humanise(name), self.wording.listing(values)
        if entry.content["plan_sha256"]:
            plan = plan_steps(self.run.checkpoints.get(seq=entry.content["seq"]).plan)
            before, names = set(self.plan), {each.step for each in plan}
            dropped = [
                PlanStep(each.step, "dropped") for each in self.plan if each.step not in names
            ]
            changes = [each for each in plan if each not in before] + dropped
            self.plan = plan
            yield "Plan", "; ".join(f"{self.wording.text(e.step)} ({e.status})" for e in changes)

    def _document(self, document: Value) -> str:
        return self.wording.with_secrets_of(document).gist(document, 0)
