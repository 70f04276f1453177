"""Where a value or a record came from, in words and as a link."""

from collections.abc import Iterable
from typing import NamedTuple

from django.urls import reverse

from checkpoints.content.display.page_pointers import pointer_towards
from checkpoints.content.display.phrases import humanise, path_label
from checkpoints.content.grounds.shown import Place, SourcedValue
from checkpoints.models import Run
from checkpoints.web.pages.parts import part_url


class Origin(NamedTuple):
    """It reads "User, message 18", of which `link` is the last part. All of it may be empty."""

    words: str = ""
    link: str = ""
    url: str = ""
    is_missing: bool = False


def turn_url(run: Run, n: int) -> str:
    return f"{run.get_absolute_url()}?turn={n}#turn-{n}"


class Places:
    """Names the given places of a run, which are masked already, with at most one query."""

    def __init__(self, run: Run, places: Iterable[Place | None]) -> None:
        seqs = {each.seq for each in places if each and not (each.turn or each.action_id)}
        saved = run.checkpoints.filter(seq__in=seqs).only("id", "seq", "run")
        self._run, self._urls = run, {each.seq: each.get_absolute_url() for each in saved}

    def of_value(self, value: SourcedValue) -> Origin:
        place = value.place
        if value.edited:
            return Origin("Edited by a reviewer")
        if value.lacks_source:
            return Origin("No source", is_missing=True)
        if place is None:
            return Origin("Not checked" if value.kind.needs_source else "")
        origin = self.of_result(place)
        if value.source == "tool":
            words = "As in the record" if value.in_record else origin.words or origin.link
            return Origin("", words, origin.url) if origin.url else origin
        if value.source == "user":
            return origin._replace(words="User")
        if value.source == "agent":
            words = f"The agent’s {value.arithmetic}" if value.arithmetic else "Only the agent"
            return origin._replace(words=words)
        if place.turn:
            return origin._replace(words="Instructions")
        if not place.seq:
            return Origin("The run’s user")
        if value.source == "step" and place.name:
            return origin._replace(words=f"Step “{humanise(place.name)}”")
        path = place.path[1:] if place.path[:1] == ("input",) else place.path
        words = "Input" if value.source == "input" else "The agent’s state"
        return Origin(words, path_label(path) if path else origin.link, origin.url)

    def of_result(self, place: Place) -> Origin:
        name = humanise(place.name) if place.name else ""
        if place.turn:
            return Origin(name, f"message {place.turn:,}", turn_url(self._run, place.turn))
        if place.action_id:
            return Origin(name, "its result", reverse("action", args=[place.action_id]))
        if place.seq not in self._urls:
            return Origin(name)
        # The part around a value says more than the value alone.
        url = part_url(self._urls[place.seq], pointer_towards(place.path[:-1]))
        return Origin(name, f"checkpoint {place.seq:,}", url)
