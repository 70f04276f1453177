"""Mask a run's known secrets in everything that is shown of that run.

`runs.services.secrets` gathers them as the run is stored, so nothing here reads a state.

    masked(action.summary)                  # text from a row knows its run
    masked(sentence, run)                   # other text needs the run
    lens_of(action, params).value(params)   # for documents
    wording_of([run]).text(text)             # for timelines and reports
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects

from audit.content import RowText
from audit.keys.encryption import Damaged
from audit.models import Entry, Stream
from checkpoints.content.display.sentences import Wording
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.lens import Lens
from checkpoints.content.masking.masker import TOO_MANY, Masker, mask_text
from checkpoints.content.parsing.search_terms import fold
from checkpoints.content.parsing.values import Value
from checkpoints.models import Action, Hold, Job, JobItem, Run, SearchTerm
from checkpoints.visibility.request_reads import reads_so_far


def own_secrets(run: Run) -> frozenset[str]:
    """The run's stored secrets, without those of its origin. Raises `Damaged`."""
    return frozenset(json.loads(run.secret_list or b"[]"))


def secrets_of(*rows: object) -> frozenset[str]:
    """What to hide in these runs, or in the runs that these rows belong to."""
    return frozenset().union(*map(_secrets_of, rows))


def _secrets_of(row: object) -> frozenset[str]:
    if isinstance(row, Job) and row.run_id is None:
        prefetch_related_objects([row], items_with_secrets())
        return secrets_of(*vars(row)["items_with_secrets"])
    if isinstance(row, Hold) and row.run_id is None:
        fetch_secrets_of_holds([row])
        secrets: frozenset[str] = vars(row)["secrets"]
        return secrets
    if isinstance(row, Entry):
        if row.event.startswith("job.") and not hasattr(row.stream, "run"):
            return secrets_among(Run.objects.filter(job_items__job=row.subject_id))
        row = row.stream
    if isinstance(row, Stream) and row.kind == "hold":
        return secrets_of(*row.holds.all())
    run = row if isinstance(row, Run) else getattr(row, "run", None)
    if run is None or run.status == Run.Status.ERASED:
        return frozenset()
    # A fork holds a copy of its origin's state, in which the origin may find a secret later.
    inherited = _secrets_of(run.origin) if run.origin_id else frozenset()
    try:
        return own_secrets(run) | inherited
    except Damaged:
        return inherited | {TOO_MANY}


def _may_hold_secrets(through: str = "") -> Q:
    return ~Q(**{f"{through}encrypted_secret_list": b""}) | Q(**{f"{through}origin__isnull": False})


def items_with_secrets() -> Any:
    """To prefetch for a list of jobs, whose reasons are masked as their runs are."""
    items = JobItem.objects.filter(_may_hold_secrets("run__"))
    return Prefetch("items", items.select_related("run__stream"), "items_with_secrets")


def fetch_secrets_of_holds(holds: Iterable[Hold], *, beside_runs: bool = False) -> None:
    """Prefetch the secrets for holds on a case or a customer, from the runs filed under it.

    Whoever typed the reference without a reveal sees it as typed, or the mask would confirm their
    guess. That is not so `beside_runs`, where it would stand for the run's own masked value.
    """
    reader = None if beside_runs else reads_so_far()[0]
    wanted = [hold for hold in holds if hold.run_id is None and "secrets" not in vars(hold)]
    # Everyone sees such a hold, so what it hides must not tell of a restricted run.
    naming = SearchTerm.objects.filter(
        _may_hold_secrets("run__"),
        term__in={bytes(hold.term) for hold in wanted},
        run__restricted=False,
    )
    runs = defaultdict(list)
    for each in naming.select_related("run__stream", "run__origin__stream"):
        runs[each.run.tenant_id, bytes(each.term)].append(each.run)
    for hold in wanted:
        each_runs = [*map(secrets_of, runs[hold.tenant_id, bytes(hold.term)])]
        showing = [known for known in each_runs if not _hides(known, hold.reference)]
        if len(showing) < len(each_runs) and hold.was_guessed_by(reader):
            each_runs = showing
        vars(hold)["secrets"] = frozenset().union(*each_runs)


def _hides(known: frozenset[str], reference: str) -> bool:
    """In any spelling."""
    return TOO_MANY in known or any(fold(secret) in fold(reference) for secret in known)


def secrets_by_run(runs: QuerySet[Run]) -> dict[UUID, frozenset[str]]:
    """For text that was fetched without its row. Runs that hold no secret are left out."""
    holding = runs.filter(_may_hold_secrets())
    return {run.id: _secrets_of(run) for run in holding.select_related("stream", "origin__stream")}


def showing(runs: QuerySet[Run], *values: str) -> QuerySet[Run]:
    """The runs that mask none of these values. A filter could otherwise be used to guess one."""
    if not values:
        return runs
    if any(mask_text(value) != value for value in values):
        return runs.none()
    hiding = [
        run
        for run, known in secrets_by_run(runs).items()
        if any(mask_text(value, known=known) != value for value in values)
    ]
    return runs.exclude(id__in=hiding)


def secrets_among(runs: QuerySet[Run]) -> frozenset[str]:
    """For text that stands for several runs at once, such as a total."""
    return frozenset().union(*secrets_by_run(runs).values())


def masked(text: object, *rows: object) -> str:
    """Mask `text` with the secrets of the run that it was read from, and those of `rows`."""
    source = [text.row] if isinstance(text, RowText) and text else []
    return mask_text(str(text), known=secrets_of(*source, *rows))


def shown_idempotency_key(action: Action, masker: Masker | None) -> UUID | None:
    """None if the action's key is masked, since this hash of it could be brute-forced."""
    is_masked = masker and masker.mask_text(action.key) != action.key
    return None if is_masked else action.idempotency_key


def lens_of(row: object, *documents: Value) -> Lens:
    return Lens(*documents, known=secrets_of(row))


def wording_of(runs: Iterable[Run], *, reveal: bool = False, in_full: bool = False) -> Wording:
    return Wording(None if reveal else Masker(known=secrets_of(*runs)), in_full)


def shown(text: object, row: object = None) -> str:
    """For any text that an agent or a person wrote: masked, with hidden characters made visible.

    A row's own text is masked as its run is. Text that was made from it needs `|shown:row`.
    """
    return visible(masked(text, row))
