"""What each of a run's entries added to it, apart from messages, as passages to index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from uuid import UUID

from audit.models import Entry
from checkpoints.content.parsing.media import without_media
from checkpoints.content.parsing.values import Value, load
from checkpoints.content.search.passages import Passage, Place, Speaker
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Run, RunTag
from checkpoints.runs.queries.graph_history import by_framework_ids, writes_of
from checkpoints.runs.services.secrets import written_values
from checkpoints.search.queries.added_values import AddedValues

_SAVES = {Event.CHECKPOINT_SAVED, Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK}
_CLAIMS = {Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN}
_OUTCOMES = {
    *(Event.ACTION_DONE, Event.ACTION_FAILED, Event.ACTION_CONFIRMED),
    *(Event.ACTION_DISPUTED, Event.DISPUTE_SETTLED, Event.DISPUTE_DISMISSED),
}
_REVIEWS = {
    *(Event.REVIEW_ASKED, Event.REVIEW_APPROVED, Event.REVIEW_EDITED),
    *(Event.REVIEW_REJECTED, Event.REVIEW_ANSWERED),
}
_REMARKS = {
    *(Event.RUN_STARTED, Event.REFERENCE_ADDED, Event.NOTE_ADDED, Event.QUALITY_MARKED),
    *(Event.ACTION_MARKED, Event.RESTRICTION_LIFTED),
    *(Event.RUN_FAILED, Event.RUN_STOPPED, Event.RUN_PAUSED, Event.RUN_FORKED),
    *(Event.RUN_RETRIED, Event.FAILURE_DISMISSED, Event.ROLLBACK_ASKED, Event.REVIEW_HANDED),
}
# The events that give a run something to be found by. Their entries make it due for indexing.
INDEXED_EVENTS = sorted(map(str, _SAVES | _CLAIMS | _OUTCOMES | _REVIEWS | _REMARKS))

_TEXTS_IN_ENTRIES = ("text", "note", "reason", "error", "prompt")
_REFERENCE_TAGS = ("customer", "case")


class Additions:
    """Give `passages` these consecutive entries, one after the other."""

    def __init__(self, run: Run, entries: Sequence[Entry]) -> None:
        self._run = run
        saved = run.checkpoints.filter(entry_id__range=(entries[0].id, entries[-1].id))
        self.checkpoints = {each.entry_id: each for each in saved.order_by("seq")}
        earlier = run.checkpoints.filter(entry_id__lt=entries[0].id)
        self._head = earlier.order_by("-seq").first()
        self.values = AddedValues(run, [*self.checkpoints.values()], self._head)
        self._tags = defaultdict(list)
        for tag in run.tags.filter(first_seq__gt=self._head.seq if self._head else 0):
            self._tags[tag.first_seq].append(tag)

    @property
    def last_seq(self) -> int | None:
        return max((each.seq for each in self.checkpoints.values()), default=None)

    def passages(self, entry: Entry) -> Iterator[Passage]:
        """Raises `Damaged` if something cannot be read, since a search would then miss it."""
        if checkpoint := self.checkpoints.get(entry.id):
            yield from self._of_checkpoint(checkpoint)
            self._head = checkpoint
        if entry.event in _CLAIMS | _OUTCOMES:
            yield from self._of_action(entry)
        elif entry.event in _REVIEWS:
            yield from self._of_review(entry)
        elif entry.event == Event.REFERENCE_ADDED:
            yield Passage(Place.REFERENCE, Speaker.NOBODY, entry.content["value"])
        elif entry.event in _REMARKS:
            place = Place.NOTE if entry.event == Event.NOTE_ADDED else Place.TIMELINE
            texts = (entry.content.get(name) for name in _TEXTS_IN_ENTRIES)
            yield from (Passage(place, Speaker.NOBODY, text) for text in texts if text)

    def _of_checkpoint(self, checkpoint: Checkpoint) -> Iterator[Passage]:
        def held(value: Value, speaker: Speaker = Speaker.NOBODY) -> Passage:
            return Passage(Place.CHECKPOINT, speaker, value, checkpoint.seq, str(checkpoint.id))

        if checkpoint.label:
            yield _label(checkpoint.label, checkpoint.seq, checkpoint.id)
        for tag in self._tags[checkpoint.seq]:
            if tag.name in _REFERENCE_TAGS:
                yield Passage(Place.REFERENCE, Speaker.NOBODY, str(tag.value))
            else:
                yield held({str(tag.name): str(tag.value)})
        if plan := _document(checkpoint.plan):
            yield held(plan)
        added = self.values.of(checkpoint)
        yield from (held(value, speaker) for speaker, value in added.values)
        if added.delta_channels:
            parents = [*by_framework_ids(self._run.id, [checkpoint.framework_parent_id])]
            for writes in writes_of(self._run, parents).values():
                own = [each for each in writes if each.channel in added.delta_channels]
                yield from (held(without_media(each)) for each in written_values(own))

    def _of_action(self, entry: Entry) -> Iterator[Passage]:
        seq = self._head.seq + 1 if self._head else 1
        for action in self._run.actions.filter(id=str(entry.subject_id)):
            if entry.event in _CLAIMS:
                claimed = (str(action.name), _document(action.claimed_params), str(action.summary))
                said = [(Speaker.AGENT, each) for each in claimed]
            else:
                reported = (*map(_document, (action.result, action.other_report)), action.error)
                said = [(Speaker.TOOL, each) for each in reported]
                said.append((Speaker.NOBODY, entry.content.get("reason")))
            for speaker, value in said:
                if value:
                    yield Passage(Place.ACTION, speaker, value, seq, str(action.id))

    def _of_review(self, entry: Entry) -> Iterator[Passage]:
        for review in self._run.reviews.filter(id=str(entry.subject_id)):
            said: list[tuple[Speaker, Value]] = []
            if entry.event != Event.REVIEW_ASKED:
                for each in review.decisions.all():
                    decided = (each.reason, each.answer, _document(each.params))
                    said += [(Speaker.NOBODY, value) for value in decided]
            else:
                asker = Speaker.NOBODY if review.asked_by_id else Speaker.AGENT
                said += [(asker, review.summary), (asker, review.question)]
            for speaker, value in said:
                if value:
                    yield Passage(Place.REVIEW, speaker, value, key=str(review.id))


def own_references(run: Run) -> list[Passage]:
    return [Passage(Place.REFERENCE, Speaker.NOBODY, str(each)) for each in (run.user_id, run.name)]


def references_of(runs: Sequence[Run], most_labels: int) -> dict[UUID, list[Passage]]:
    """The references and the newest labels, straight from the rows, for runs not yet indexed."""
    found = {run.id: own_references(run) for run in runs}
    tags = RunTag.objects.filter(run__in=found).values_list("run", "name", "value")
    for run_id, name, value in tags:
        if name in _REFERENCE_TAGS:
            found[run_id].append(Passage(Place.REFERENCE, Speaker.NOBODY, value))
    labelled = Checkpoint.objects.filter(run__in=found).exclude(label="").order_by("-entry_id")
    for run_id, label, seq, id_ in labelled.values_list("run", "label", "seq", "id")[:most_labels]:
        found[run_id].append(_label(label, seq, id_))
    return found


def _label(label: str, seq: int, checkpoint_id: UUID) -> Passage:
    return Passage(Place.LABEL, Speaker.NOBODY, str(label), seq, str(checkpoint_id))


def _document(content: bytes) -> Value:
    return without_media(load(content)) if content else None
