from django.db.models import QuerySet

from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import joined
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import mask_text
from checkpoints.models import Run
from checkpoints.visibility.masking import secrets_among

_MOST_NAMES = 20


class Quoter:
    """Quotes references and names, masked with the secrets of all the runs that are described."""

    def __init__(self, runs: QuerySet[Run]) -> None:
        self.known = secrets_among(runs)

    def __call__(self, *names: str) -> str:
        quoted = [f"“{visible(mask_text(name, known=self.known))}”" for name in names[:_MOST_NAMES]]
        if len(names) > _MOST_NAMES:
            quoted.append(f"{len(names) - _MOST_NAMES:,} more")
        return joined(quoted)


def agreeing(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def runs_or_none(number: int) -> str:
    return count(number, "run") if number else "no run that you can see"
