"""A selection: a fixed set of runs to hold, export, sample, stop or roll back."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self, TypeAlias
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from audit.refusals import Invalid, Refusal, find_one
from checkpoints.models import Action, Checkpoint, Run, SavedSelection
from checkpoints.models import Source as Source
from checkpoints.models.run import RunQuerySet
from checkpoints.search.queries.references import (
    filed_under,
    findable_by,
    look_up_pasted,
    noun_of,
    reference_meant,
)
from tenants import text
from tenants.access import Caller, Right, require, tenant_ids_with
from tenants.models import Person, Tenant

# Each reference of a pasted list, with the ids of the runs that it found.
References: TypeAlias = Mapping[str, Sequence[UUID]]


class Match(NamedTuple):
    """A run in a list. `seq` is the checkpoint that first held what a search found in it."""

    run_id: UUID
    seq: int | None = None
    action_id: UUID | None = None

    def __str__(self) -> str:
        return ":".join(str(part or "") for part in self)

    @classmethod
    def parse(cls, written: str) -> Self:
        """Raises `ValueError`."""
        run_id, seq, action_id = written.split(":")
        return cls(UUID(run_id), int(seq) if seq else None, UUID(action_id) if action_id else None)


@dataclass(frozen=True)
class Scope:
    """What was asked for: a "run", "case", "customer", "user" or a `Source`. It is not masked."""

    kind: str
    found: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @property
    def source(self) -> Source | None:
        return Source(self.kind) if self.kind in Source.values else None

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def load(cls, stored: bytes) -> Self:
        return cls(**json.loads(stored))


@dataclass(frozen=True)
class Selection:
    tenant: Tenant
    scope: Scope
    matches: Sequence[Match]
    # For a pack of one run, a case or a customer, which leaves nothing of theirs out.
    with_replays: bool = False

    @property
    def run_ids(self) -> set[UUID]:
        return {match.run_id for match in self.matches}

    @property
    def has_places(self) -> bool:
        """Whether it says where in its runs the matches are, so that they can go back before it."""
        return any(match.seq or match.action_id for match in self.matches)

    def runs(self, actor: Caller) -> RunQuerySet:
        """As of now: a run that has been erased or restricted is left out, without a sign."""
        runs = Run.objects.visible_to(actor, with_replays=self.with_replays)
        return runs.filter(tenant=self.tenant, id__in=self.run_ids).order_by("created_at", "id")


def nothing_selected() -> Refusal:
    return Refusal("nothing_selected", "No run is selected that this can be done to.")


def select(
    tenant: Tenant,
    actor: Caller,
    source: Source,
    matches: Iterable[Match],
    references: References | None = None,
    *,
    limit: int | None = None,
    field: str = "selection",
) -> Selection:
    """Take the matches in runs that the actor may see. They are read only up to the limit."""
    limit = limit or settings.MAX_BULK_RUNS
    taken, ids = {}, set()
    for match in matches:
        taken[match] = True
        ids.add(match.run_id)
        if len(ids) > limit:
            raise Invalid.field(field, f"This takes up to {limit:,} runs at a time. Select fewer.")
    asked = Selection(tenant, Scope(source), list(taken))
    seen = set(asked.runs(actor).values_list("id", flat=True))
    scope = Scope(source)
    for reference, run_ids in (references or {}).items():
        (scope.missing if seen.isdisjoint(run_ids) else scope.found).append(reference)
    return Selection(tenant, scope, [match for match in taken if match.run_id in seen])


def select_ids(tenant: Tenant, actor: Caller, run_ids: Iterable[UUID]) -> Selection:
    return select(tenant, actor, Source.IDS, map(Match, run_ids), field="run_ids")


def select_places(tenant: Tenant, actor: Caller, ids: Sequence[UUID]) -> Selection:
    """Each id is that of a checkpoint or an action, which is the match in its run."""
    if len(ids) > settings.MAX_BULK_RUNS:
        raise Invalid.field("before", f"This takes up to {settings.MAX_BULK_RUNS:,} ids at a time.")
    steps = Checkpoint.objects.filter(id__in=ids).values_list("run", "seq")
    actions = Action.objects.filter(id__in=ids).values_list("run", "id")
    matches = [Match(run_id, seq) for run_id, seq in steps]
    matches += [Match(run_id, action_id=action_id) for run_id, action_id in actions]
    return select(tenant, actor, Source.IDS, matches)


def select_run(run: Run) -> Selection:
    return Selection(run.tenant, Scope("run", [run.name]), [Match(run.id)], with_replays=True)


def select_filed(
    tenant: Tenant, actor: Caller, subject: str, reference: str, *, masked_too: bool = False
) -> Selection:
    """`subject` is "case", "customer" or "user_id". A run past a pack's limit is enough to refuse
    it. `masked_too` is for a reference that was picked from a run, or for a logged reveal."""
    visible: QuerySet[Run] = Run.objects.visible_to(actor, with_replays=True).filter(tenant=tenant)
    reference = text.reference(subject, reference)
    if not masked_too:
        visible = findable_by(visible, reference, field=subject)
    reference = reference_meant(visible, subject, reference, field=subject)
    filed = filed_under(visible, subject, reference).values_list("id", flat=True)
    if not (matches := [*map(Match, filed[: settings.MAX_PACK_RUNS + 1])]):
        raise Invalid.field(subject, f"No run that you may see has this {subject}.")
    return Selection(tenant, Scope(noun_of(subject), [reference]), matches, with_replays=True)


def select_pasted(
    tenant: Tenant, actor: Caller, pasted: str, *, reveal_reason: str = ""
) -> Selection:
    """With a reason, masked references match too. The caller logs that reveal in each run."""
    if reveal := bool(text.prose("reason", reveal_reason)):
        require(actor, Right.REVEAL, tenant.id)
    runs = Run.objects.visible_to(actor).filter(tenant=tenant)
    lookup = look_up_pasted(runs, text.storable("references", pasted), reveal=reveal)
    if not lookup.found:
        raise Invalid.field("references", "No run that you may see has one of these references.")
    scope = Scope(Source.LIST, list(lookup.found), lookup.missing)
    return Selection(tenant, scope, [Match(run.id) for run in lookup.runs])


def find_selection(person: Person, selection_id: UUID) -> Selection:
    """A saved selection opens only for whoever made it."""
    own = SavedSelection.objects.select_related("tenant").filter(
        person=person,
        tenant__in=tenant_ids_with(person, Right.READ),
        created_at__gt=timezone.now() - SavedSelection.LIFETIME,
    )
    saved = find_one(own.filter(id=selection_id), "selection")
    listed = json.loads(saved.references or b"{}")
    references = {reference: [*map(UUID, ids)] for reference, ids in listed.items()}
    matches = map(Match.parse, saved.matches.split())
    return select(saved.tenant, person, Source(saved.source), matches, references)
