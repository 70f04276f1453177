"""States as files: the exact bytes while a run is revealed, and otherwise masked."""

import io
import zipfile
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from checkpoints.content.parsing.values import dump
from checkpoints.models import Checkpoint
from checkpoints.runs.pages.checkpoint import read_step
from checkpoints.runs.pages.compare import compare_steps, is_pair_revealed, open_pair
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.runs.services.viewing import view_checkpoint
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.lookups import find_checkpoint
from checkpoints.web.pages.csv_files import attachment
from tenants.pages.current import signed_in


@require_safe
def download_state(request: HttpRequest, checkpoint_id: UUID) -> HttpResponse:
    checkpoint = find_checkpoint(signed_in(request), checkpoint_id)
    view_checkpoint(checkpoint, actor=signed_in(request), did="downloaded")
    revealed = is_revealed(request, checkpoint.run, f"checkpoint {checkpoint.seq}", checkpoint.id)
    if revealed:
        content = read_state(checkpoint)
    else:
        step = read_step(checkpoint, revealed=False)
        content = dump(step.show(step.state))
    return attachment(content, "application/json", _file_name(checkpoint, revealed))


@require_safe
def download_both(request: HttpRequest, checkpoint_id: UUID) -> HttpResponse:
    base, checkpoint = open_pair(request, checkpoint_id, "downloaded")
    revealed = is_pair_revealed(request, base, checkpoint)
    if revealed:
        contents = [read_state(base) if base else b"{}", read_state(checkpoint)]
    else:
        comparison = compare_steps(base, checkpoint, revealed=False)
        contents = [dump(comparison.before), dump(comparison.after)]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for side, one, content in zip(("from", "to"), (base, checkpoint), contents, strict=True):
            if one:
                archive.writestr(f"{side}-{_file_name(one, revealed)}", content)
    return attachment(packed.getvalue(), "application/zip", "comparison.zip")


def _file_name(checkpoint: Checkpoint, revealed: bool) -> str:
    return (
        f"checkpoint-{checkpoint.seq}-{checkpoint.id.hex[:8]}{'' if revealed else '-masked'}.json"
    )
