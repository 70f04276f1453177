"""How an access report or a masked pack words a run: whole, masked, and each value once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

from audit.keys.encryption import Damaged
from checkpoints.content.display.phrases import plain
from checkpoints.content.display.sentences import Wording
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import with_media_described
from checkpoints.content.parsing.values import Value
from checkpoints.models import Job, Run
from checkpoints.timeline.queries.rows import Row
from checkpoints.visibility.masking import secrets_of
from records.queries.report_limits import Allowance

WITHHELD = "(left out, as it may concern someone else)"
# A text this long is the same fact under any name, as a call's id is. A short one may not be.
_UNMISTAKABLE = 20
# About 40 MB. A value that is not remembered may be written again, but is never left out.
_MOST_REMEMBERED = 500_000

# The names of the fields that lead to a value. Places in lists are left out, since they shift.
Names: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class ReportWording(Wording):
    """Remembers what it has written out, so that the report can add whatever else was saved."""

    withheld: frozenset[str] = frozenset()
    allowance: Allowance | None = None
    # The hash of each value with the name of its field, so that no text stays in memory. A text
    # that stood alone, as a message does, has no name.
    _shown: set[int] = field(default_factory=set)

    def text(self, text: str) -> str:
        return WITHHELD if text in self.withheld else super().text(text)

    def quote(self, text: str) -> str:
        if text in self.withheld:
            return WITHHELD
        self.note_shown(self.masked(text))
        return super().quote(text)

    def masked(self, document: Value) -> Value:
        return Masker(document, known=self.secrets).mask(document)

    @unfolding()
    def note_shown(self, shown: Value, path: Sequence[str | int] = ()) -> None:
        for names, leaf in leaves(shown, tuple(key for key in path if isinstance(key, str))):
            text = _as_shown(leaf)
            if self.allowance:
                self.allowance.write(text)
            if len(self._shown) >= _MOST_REMEMBERED:
                continue
            self._shown.add(hash((names[-1:], text)))
            if not names or len(text) >= _UNMISTAKABLE:
                # A turn joins a message's blocks of text with an empty line.
                self._shown.update(hash(((), part)) for part in text.split("\n\n"))

    def note_parsed(self, size: int) -> None:
        if self.allowance:
            self.allowance.use("bytes of states", size)

    def note_row(self, row: Row) -> None:
        # A look-up's row spells its name as words.
        self.note_shown([row.title, "" if row.kind == "call" else row.name])

    def has_shown(self, names: Names, leaf: Value) -> bool:
        text = _as_shown(leaf)
        return hash((names[-1:], text)) in self._shown or (
            isinstance(leaf, str)
            and all(hash(((), part)) in self._shown for part in text.split("\n\n"))
        )


def leaves(value: Value, names: Names = ()) -> Iterator[tuple[Names, Value]]:
    """Each single value that holds something, also inside JSON in a string."""
    value = unfold(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*names, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, names)
    elif value not in (None, ""):
        yield names, value


def _as_shown(leaf: Value) -> str:
    return with_media_described(plain(leaf))


def report_wording(run: Run, other_customers: Iterable[str], allowance: Allowance) -> ReportWording:
    """A reason that was given for many runs at once may name any of their customers."""
    withheld = set(other_customers)
    jobs = Job.objects.filter(items__run=run, run=None)
    for job in jobs.select_related("own_stream", "tenant__stream"):
        # Such a reason is erased with any of its runs.
        with suppress(Damaged):
            withheld.add(str(job.reason))
    return ReportWording(Masker(known=secrets_of(run)), True, frozenset(withheld - {""}), allowance)
