"""The Compare page: the differences between two checkpoints."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.keys.encryption import Damaged
from checkpoints.content.diffs.action_rows import show_pairs
from checkpoints.content.diffs.actions import Verdict, compare_actions
from checkpoints.content.diffs.comparison import Comparison, compare
from checkpoints.content.diffs.in_words import in_words
from checkpoints.content.diffs.raw_view import raw_changes
from checkpoints.content.diffs.side_by_side import side_by_side
from checkpoints.models import Checkpoint
from checkpoints.runs.pages.checkpoint_picker import Picker, named_checkpoint
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.runs.queries.attempts import actions_until, attempt_of
from checkpoints.runs.queries.states import previous_of, readable_state
from checkpoints.runs.queries.steps import comparison_url, other_branches, steps_around
from checkpoints.runs.services.viewing import view_comparison
from checkpoints.visibility.lookups import find_checkpoint
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.parts import is_htmx, part_or_404, requested_part, whole_number
from tenants.pages.current import signed_in, switch_to


def open_pair(
    request: HttpRequest, checkpoint_id: UUID, did: str
) -> tuple[Checkpoint | None, Checkpoint]:
    """Find both checkpoints and log the read. The base defaults to the previous one, if any."""
    checkpoint = find_checkpoint(signed_in(request), checkpoint_id)
    tenant = switch_to(request, checkpoint.run.tenant_id)
    base = named_checkpoint(request, "base", tenant.id) or previous_of(checkpoint)
    view_comparison(base or checkpoint, checkpoint, actor=signed_in(request), did=did)
    return base, checkpoint


def is_pair_revealed(request: HttpRequest, base: Checkpoint | None, checkpoint: Checkpoint) -> bool:
    """A reveal covers one run, so a comparison of two runs stays masked."""
    if base and base.run_id != checkpoint.run_id:
        return False
    what = (
        f"checkpoints {base.seq} and {checkpoint.seq}" if base else f"checkpoint {checkpoint.seq}"
    )
    return is_revealed(request, checkpoint.run, what, checkpoint.id)


def compare_steps(base: Checkpoint | None, checkpoint: Checkpoint, revealed: bool) -> Comparison:
    before = readable_state(base) if base else {}
    known = secrets_of(base, checkpoint)
    return compare(before, readable_state(checkpoint), reveal=revealed, known=known)


@require_safe
def compare_page(request: HttpRequest, checkpoint_id: UUID) -> HttpResponse:
    part, is_raw = requested_part(request), request.GET.get("view") == "raw"
    words_from = whole_number(request, "words") or 0
    is_whole = not (part.pointer or part.offset or words_from)
    did = "compared" if is_whole else "read more of the changes between"
    base, checkpoint = open_pair(request, checkpoint_id, did)
    revealed = is_pair_revealed(request, base, checkpoint)
    comparison = compare_steps(base, checkpoint, revealed)
    address = comparison_url(base.id if base else None, checkpoint.id)
    with_query = address + ("&" if base else "?")
    with part_or_404():
        table = raw_changes(comparison, part.offset) if is_raw else side_by_side(comparison, *part)
    context: dict[str, Any] = {
        "base": base,
        "checkpoint": checkpoint,
        "words": in_words(comparison, words_from),
        "table": table,
        "address": address,
        "with_query": with_query,
        "more_url": f"{with_query}view=raw" if is_raw else address,
    }
    if is_htmx(request):
        return render(request, f"content/{'sentences' if words_from else 'rows'}.html", context)
    run, first, mask = checkpoint.run, base or checkpoint, comparison.mask_text
    context |= {
        "run": run,
        "revealed": revealed,
        "is_raw": is_raw,
        "is_whole": is_whole,
        "across": first.run_id != run.id,
        "from_picker": Picker("from", first.run, steps_around(first), base, checkpoint, mask),
        "to_picker": Picker("to", run, steps_around(checkpoint), checkpoint, base, mask),
        "branches": [run, *other_branches(run, signed_in(request))],
        "swap_url": base and comparison_url(checkpoint.id, base.id),
    }
    if base and context["across"] and context["is_whole"]:
        context |= _actions(request, base, checkpoint)
    return render(request, "runs/compare.html", context)


def _actions(request: HttpRequest, base: Checkpoint, checkpoint: Checkpoint) -> dict[str, Any]:
    before, after = actions_until(base), actions_until(checkpoint)
    if before is None or after is None:
        return {"actions_trouble": "There are too many, or they are too large, to compare here."}
    try:
        compared = compare_actions([*map(attempt_of, before)], [*map(attempt_of, after)])
    except Damaged:
        return {"actions_trouble": "One of them is damaged, so tell your operator."}
    if not (actions := [*before, *after]):
        return {}
    log_listing(actions, "the actions of two runs", actor=signed_in(request))
    known = secrets_of(base, checkpoint, *{action.run for action in actions})
    pairs = show_pairs(compared.pairs, known=known)
    return {
        "different_actions": [pair for pair in pairs if pair.verdict != Verdict.SAME],
        "same_actions": [pair for pair in pairs if pair.verdict == Verdict.SAME],
    }
