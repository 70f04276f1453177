"""A value as the rows of a form, and the value that the form's fields make of it.

The fields hold the whole state of an edit, so it needs neither JavaScript nor storage. A row's
field is its `name`, and beside it are `name.kind`, `name.key`, `name.remove`, `name.answer`,
`name.added` (how many items were added to it) and `name.was` (a hash of what it first showed).
A value whose fields are missing, or come back as they were shown, stays exactly as stored.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.phrases import gist, html_size, parameter_label, plain, raw_path
from checkpoints.content.display.visible_text import visible
from checkpoints.content.editing.readings import (
    ABSENT,
    Absent,
    Kind,
    Meant,
    Unclear,
    in_words,
    kind_of,
    read,
)
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.values import Value, dump

ROWS_ON_A_PAGE = 200
_BYTES_ON_A_PAGE = 60_000
_MOST_NEW_ROWS = 1_000
_DEEPEST_NEW_ROW = 30
_ONE_LINE = 60
_LONGEST_GIST = 400
_FIELD = re.compile(r"(p[0-9a-f]{12})(?:\.[a-z]+)?")


class Answer(NamedTuple):
    token: str
    words: str
    is_chosen: bool


class Change(NamedTuple):
    label: str
    path: str
    # Empty for what is added, and `after` for what is removed.
    before: str
    after: str
    # The new value's kind, unless that stays.
    kind: str


@dataclass
class Row:
    """One value. A new row's `stored` and `shown` are those of the item it is modelled on."""

    name: str
    path: Path
    stored: Value
    shown: Value
    is_new: bool = False
    # What was typed as the name of a field that is added. None if its name is given.
    key: str | None = None
    kind: Kind = Kind.UNCHOSEN
    text: str = ""
    is_edited: bool = False
    is_ticked: bool = False
    # It is ticked for removal, or is part of something that is.
    is_removed: bool = False
    added: int = 0
    children: list["Row"] = field(default_factory=list)
    value: Meant = None
    error: str = ""
    question: str = ""
    answers: list[Answer] = field(default_factory=list)

    @property
    def label(self) -> str:
        return parameter_label(self.path)

    @property
    def raw_path(self) -> str:
        return raw_path(self.path)

    @property
    def holds_items(self) -> bool:
        return self.kind in (Kind.LIST, Kind.GROUP)

    @property
    def is_fixed(self) -> bool:
        """A stored list or group keeps its kind. Its items are what is edited."""
        return not self.is_new and isinstance(self.stored, dict | list)

    @property
    def is_masked(self) -> bool:
        return not self.is_fixed and self.shown != self.stored

    @property
    def first_kind(self) -> Kind:
        return Kind.UNCHOSEN if self.is_new and self.stored is None else kind_of(self.stored)

    @property
    def first_text(self) -> str:
        if self.is_new or self.is_fixed or self.shown in (None, ""):
            return ""
        return visible(plain(self.shown)).replace("\r\n", "\n")

    @property
    def was(self) -> str:
        return _fingerprint(self.first_kind, self.first_text)

    @property
    def now(self) -> str:
        return gist(self.shown, _LONGEST_GIST) if self.is_fixed else visible(plain(self.shown))

    @property
    def is_too_long(self) -> bool:
        return html_size(self.first_text) > _BYTES_ON_A_PAGE

    @property
    def control(self) -> str:
        if self.holds_items and self.text == self.first_text:
            return ""
        if self.kind == Kind.YES_NO and self.text in ("", "yes", "no"):
            return "choice"
        is_long = "\n" in self.text or len(self.text) > _ONE_LINE
        return "lines" if is_long or not self.path else "line"

    @property
    def kinds(self) -> list[Kind]:
        return [each for each in Kind if each != Kind.UNCHOSEN or each == self.first_kind]

    @property
    def is_touched(self) -> bool:
        return self.is_new or self.is_edited or self.is_ticked or self.added > 0

    @property
    def is_open(self) -> bool:
        """It has a mistake, or a question that is not answered."""
        return bool(self.error or self.question) and not any(a.is_chosen for a in self.answers)

    def walk(self) -> Iterator["Row"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Draft:
    """`shown` is `stored` masked. Without them, the draft is of a new value in the field `name`."""

    def __init__(
        self, typed: Mapping[str, str], stored: Value = None, shown: Value = None, *, name: str = ""
    ) -> None:
        self._typed, self._room = typed, _MOST_NEW_ROWS
        # The name of the row that takes the focus: the first to fill in of what was just added.
        self.newest = ""
        self.root = Row(name or _name("", ""), (), stored, shown, is_new=bool(name))
        self._fill(self.root)
        self.rows = list(self.root.walk())
        for row in self.rows:
            if row.name == self.newest and row.key is None and row.children:
                self.newest = row.children[0].name
        self.open_rows = [row for row in self.rows if row.is_open]
        self._pages = _pages(self.rows)
        self.pages = self._pages[-1] + 1
        wanted = _count(typed.get("turn_to") or typed.get("page", ""))
        self.page = min(wanted, self.pages - 1)
        # The form was sent to add a row or to see others, so it is too early to find fault.
        self.is_unfinished = "add" in typed or "turn_to" in typed

    @property
    def value(self) -> Value:
        """Where a row is open, this holds what is stored."""
        assert not isinstance(self.root.value, Absent)
        return self.root.value

    @property
    def shown_rows(self) -> list[Row]:
        """This page's rows, and those of other pages that hold something typed."""
        placed = zip(self.rows, self._pages, strict=True)
        return [row for row, page in placed if page == self.page or row.is_touched]

    @property
    def typed_texts(self) -> list[str]:
        """For a page that no longer has the form."""
        edited = (row for row in self.rows if row.is_edited and row.text)
        return [f"{row.label}: {row.text}" if row.path else row.text for row in edited]

    def changes(self) -> list[Change]:
        return list(_changes(self.root))

    def _fill(self, row: Row, *, is_removed: bool = False) -> None:
        row.is_ticked = bool(row.path) and f"{row.name}.remove" in self._typed
        row.is_removed = is_removed or row.is_ticked
        row.kind, row.text = row.first_kind, row.first_text
        if not row.is_fixed:
            self._take_typed(row)
        if self._typed.get("add") == row.name and not row.holds_items:
            row.kind, row.is_edited = Kind.GROUP, True
        row.value = None if row.is_new else row.stored
        if row.holds_items:
            self._fill_items(row)
        elif (row.is_new or row.is_edited) and not row.is_removed:
            self._read(row)
        if row.is_removed:
            row.value = ABSENT

    def _take_typed(self, row: Row) -> None:
        chosen = self._typed.get(f"{row.name}.kind", "")
        kind = Kind(chosen) if chosen in row.kinds else row.kind
        text = _lines(self._typed.get(row.name, row.text))
        # A colleague's edit, or a secret found since, may have changed what this row shows.
        if self._typed.get(f"{row.name}.was") != _fingerprint(kind, text) or row.is_new:
            row.is_edited = kind != row.kind or row.text not in (text, text.strip())
            row.kind, row.text = kind, text if row.is_edited else row.text

    def _read(self, row: Row) -> None:
        try:
            row.value = _meant(row)
        except ValueError as error:
            row.error = str(error)
        except Unclear as unclear:
            row.question, given = unclear.question, self._typed.get(f"{row.name}.answer")
            for choice in unclear.choices:
                # An answer holds only for the text that it was given for.
                token = _fingerprint(row.text, in_words(choice))
                note = unclear.notes.get(str(choice))
                words = f"{in_words(choice)} ({note})" if note else in_words(choice)
                row.answers.append(Answer(token, words, token == given))
                if token == given:
                    row.value = choice

    def _fill_items(self, row: Row) -> None:
        if row.text != row.first_text and row.text.strip() and not row.is_removed:
            row.error = "Clear this, and add it as an item or a field."
        keys = self._given_items(row)
        is_adding = self._typed.get("add") == row.name
        wanted = _count(self._typed.get(f"{row.name}.added", "")) + is_adding
        while row.added < wanted and self._room > 0 and len(row.path) < _DEEPEST_NEW_ROW:
            row.children.append(child := self._added_item(row))
            keys.append(child.path[-1])
            row.added, self._room = row.added + 1, self._room - 1
            self.newest = child.name if is_adding else self.newest
        if row.added < wanted:
            row.error = "Nothing more can be added here."
        for child in row.children:
            self._fill(child, is_removed=row.is_removed)
        kept: dict[str | int, Value] = {}
        for key, child in zip(keys, row.children, strict=True):
            if isinstance(child.value, Absent):
                continue
            if child.key is not None and (fault := _fault_of_name(child.key, key in kept)):
                child.error, child.question, child.answers = fault, "", []
            else:
                kept[key] = child.value
        is_list = row.kind == Kind.LIST
        row.value = [*kept.values()] if is_list else {str(key): kept[key] for key in kept}
        if row.is_new and not row.path and not kept:
            row.value = None

    def _given_items(self, row: Row) -> list[str | int]:
        """Give the row what is stored in it, or its model's fields. Returns their unmasked keys."""
        stored, shown = row.stored, row.shown
        items: list[tuple[str | int, str | int, Value, Value]] = []
        if row.kind == Kind.GROUP and isinstance(stored, dict) and isinstance(shown, dict):
            pairs = zip(stored, shown, strict=True)
            items = [(key, seen, stored[key], shown[seen]) for key, seen in pairs]
            if row.is_new:
                items = [item for item in items if item[0] == item[1]][: max(self._room, 0)]
                self._room -= len(items)
        elif row.is_fixed and isinstance(stored, list) and isinstance(shown, list):
            items = [(at, at, stored[at], shown[at]) for at in range(len(stored))]
        row.children = [
            Row(_name(row.name, seen), (*row.path, seen), item, masked, is_new=row.is_new)
            for _, seen, item, masked in items
        ]
        return [item[0] for item in items]

    def _added_item(self, row: Row) -> Row:
        name = _name(row.name, ["added", row.added])
        if row.kind == Kind.GROUP:
            key = self._typed.get(f"{name}.key", "").strip()
            return Row(name, (*row.path, key or "new field"), None, None, is_new=True, key=key)
        model: tuple[Value, Value] = (None, None)
        if row.stored and isinstance(row.stored, list) and isinstance(row.shown, list):
            model = row.stored[-1], row.shown[-1]
        return Row(name, (*row.path, len(row.children)), *model, is_new=True)


def touched_fields(typed: Mapping[str, str]) -> dict[str, str]:
    """The fields of the rows that were changed, for another page to carry and send back."""
    names = {name: found[1] for name in typed if (found := _FIELD.fullmatch(name))}

    def is_touched(name: str) -> bool:
        sent = _fingerprint(typed.get(f"{name}.kind", ""), _lines(typed.get(name, "")))
        is_edited = (name in typed or f"{name}.kind" in typed) and sent != typed.get(f"{name}.was")
        return is_edited or any(f"{name}.{part}" in typed for part in ("remove", "added", "key"))

    return {name: typed[name] for name, row in names.items() if is_touched(row)}


def _meant(row: Row) -> Meant:
    typed = row.text.strip()
    if row.kind == Kind.NONE and (not typed or row.text == row.first_text):
        return None
    if not typed:
        if not row.path and row.is_new:
            return None
        if row.kind == Kind.TEXT and row.first_kind == Kind.NONE:
            return ""
        empty: list[Meant] = [""] if row.kind in (Kind.TEXT, Kind.UNCHOSEN) else []
        removed = [ABSENT] if row.path else []
        raise Unclear("This is empty. Type a value, or choose:", *removed, *empty, None)
    if DOT * 2 in typed or (DOT in typed and row.is_masked and not row.is_new):
        raise ValueError("Part of this is masked. Leave it as shown, or type the whole value.")
    if "⟨U+" in typed:
        raise ValueError("⟨U+…⟩ stands for a hidden character. Take it out, or change nothing.")
    # A question that leaned on a masked value would give away how that is written.
    like = None if row.is_masked else row.stored
    value = read(typed, row.kind, like)
    # Browsers send every line break as CRLF, so the stored text says which kind the system uses.
    if isinstance(value, str) and isinstance(like, str) and "\r\n" in like:
        return value.replace("\n", "\r\n")
    return value


def _fault_of_name(key: str, is_taken: bool) -> str:
    if not key:
        return "Give this field its name, or tick Remove."
    # To say that a card's number is taken as a name would confirm a guess at a masked one.
    if visible(key) != key or DOT in mask_text(key):
        return "A name cannot hold a hidden character, or anything that is masked."
    return "There is a field of this name already." if is_taken else ""


def _changes(row: Row) -> Iterator[Change]:
    """A masked value counts as changed once it is typed, so that no answer confirms a guess."""
    if isinstance(row.value, Absent):
        if not row.is_new:
            yield Change(row.label, row.raw_path, row.now, "", "")
        return
    inner = [change for child in row.children for change in _changes(child)]
    is_changed = row.is_edited and (row.is_masked or dump(row.value) != dump(row.stored))
    if is_changed or (row.is_new and not inner):
        kind = kind_of(row.value)
        is_pasted = isinstance(row.value, dict | list) and row.value and not row.holds_items
        after = gist(row.value, _LONGEST_GIST) if row.holds_items else plain(row.value)
        stays = kind == Kind.NONE or (kind == row.first_kind and not row.is_new)
        before, after = "" if row.is_new else row.now, visible(row.text if is_pasted else after)
        yield Change(row.label, row.raw_path, before, after, "" if stays else kind.lower())
    yield from inner


def _pages(rows: list[Row]) -> list[int]:
    """The page of each row. Only what is stored counts, so that rows never move between pages."""
    pages, page, count, size = [], 0, 0, 0
    for row in rows:
        if row.path and not row.is_new:
            needs = html_size(row.raw_path, "" if row.is_too_long else row.first_text)
            if count and (count == ROWS_ON_A_PAGE or size + needs > _BYTES_ON_A_PAGE):
                page, count, size = page + 1, 0, 0
            count, size = count + 1, size + needs
        pages.append(page)
    return pages


def _name(parent: str, key: object) -> str:
    """It follows the masked path, so a value lands in no other field after a colleague's edit."""
    return "p" + _fingerprint(parent, key)


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(dump(parts)).hexdigest()[:12]


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _count(typed: str) -> int:
    return int(typed) if re.fullmatch("[0-9]{1,6}", typed) else 0
