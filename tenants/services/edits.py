"""Make a change only if what it was based on is still what is stored."""

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

from django.db.models import Model

from audit.refusals import Refusal
from audit.transactions import service
from tenants.models import Person

T = TypeVar("T")
# By the name of each part, its values, each with the words that a person knows it by.
Basis: TypeAlias = dict[str, dict[str, str]]


class ChangedMeanwhile(Refusal):
    def __init__(self, what: str, now: Basis) -> None:
        super().__init__(
            "changed_meanwhile", f"The {what} changed meanwhile, so nothing was saved."
        )
        self.now = now


def changed_parts(before: Basis, now: Basis) -> list[str]:
    """Only values count, so a role that was renamed is still the same role."""
    return [name for name in before | now if {*before.get(name, ())} != {*now.get(name, ())}]


@service
def save_if_unchanged(
    change: Callable[[], T],
    *,
    actor: Person,
    what: str,
    based_on: Basis | None,
    read: Callable[[], Basis],
    locks: Iterable[Model],
) -> T:
    """The locks last until the change commits, so of two racing saves the second is refused."""
    for row in locks:
        list(row._meta.model._default_manager.select_for_update(no_key=True).filter(pk=row.pk))
    require_unchanged(what, based_on, read())
    return change()


def require_unchanged(what: str, based_on: Basis | None, now: Basis) -> None:
    """With None, nothing is known of the basis, so whatever is stored counts as a change."""
    if changed_parts(based_on or {}, now):
        raise ChangedMeanwhile(what, now)
