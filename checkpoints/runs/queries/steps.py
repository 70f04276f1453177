"""A checkpoint's place among the others: its neighbours, its plan, and the run's branches."""

from itertools import islice
from uuid import UUID

from checkpoints.content.masking.masker import Masker, mask_text
from checkpoints.content.parsing.search_terms import fold
from checkpoints.models import Checkpoint, Run
from checkpoints.visibility.masking import secrets_of
from tenants.access import Caller

MOST_BRANCHES = 20


def steps_before(checkpoint: Checkpoint, most: int) -> list[Checkpoint]:
    """The nearest first."""
    return list(checkpoint.run.checkpoints.filter(seq__lt=checkpoint.seq).order_by("-seq")[:most])


def steps_after(checkpoint: Checkpoint, most: int) -> list[Checkpoint]:
    """The nearest first."""
    return list(checkpoint.run.checkpoints.filter(seq__gt=checkpoint.seq).order_by("seq")[:most])


def steps_around(checkpoint: Checkpoint, reach: int = 3) -> list[Checkpoint]:
    """The newest first."""
    return [*reversed(steps_after(checkpoint, reach)), checkpoint, *steps_before(checkpoint, reach)]


def search_steps(run: Run, words: str, below: int | None, most: int) -> list[Checkpoint]:
    """The newest steps whose masked label holds each of the words."""
    steps = run.checkpoints.filter(seq__lt=below) if below else run.checkpoints.all()
    masker = Masker(known=secrets_of(run))
    wanted = fold(mask_text(words)).split()
    found = (
        seq
        for seq, label in steps.order_by("-seq").values_list("seq", "label").iterator()
        if all(word in fold(masker.mask_text(label)) for word in wanted)
    )
    return list(steps.filter(seq__in=list(islice(found, most))).order_by("-seq"))


def plan_at(checkpoint: Checkpoint) -> bytes:
    """The plan as it stood at this step, which an earlier one may have saved. Empty if none."""
    earlier = checkpoint.run.checkpoints.filter(seq__lte=checkpoint.seq)
    planned = earlier.exclude(encrypted_plan=b"").order_by("-seq").first()
    return planned.plan if planned else b""


def other_branches(run: Run, actor: Caller) -> list[Run]:
    """The run that this one stems from, then the newest forks."""
    family = run.visible_family(actor).exclude(id=run.id)
    root = family.filter(origin=None)
    forks = family.exclude(origin=None).order_by("-created_at")[:MOST_BRANCHES]
    return [*root, *forks]


def comparison_url(base_id: UUID | None, checkpoint_id: UUID) -> str:
    return f"/checkpoints/{checkpoint_id}/compare/" + (f"?base={base_id}" if base_id else "")
