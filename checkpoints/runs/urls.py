from django.urls import path

from checkpoints.runs.api import checkpoints, identity, notes, runs
from checkpoints.runs.pages import (
    checkpoint,
    checkpoint_picker,
    compare,
    downloads,
    reveal,
)
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "agent": identity.Identity,
            "checkpoints": checkpoints.Checkpoints,
            "checkpoints/<id:checkpoint_id>": checkpoints.Checkpoint,
            "checkpoints/<id:checkpoint_id>/state": checkpoints.State,
            "checkpoints/<id:checkpoint_id>/diff": checkpoints.Diff,
            "runs": runs.Runs,
            "runs/<id:run_id>": runs.Run,
            "runs/<id:run_id>/events": runs.Events,
            "runs/<id:run_id>/plan": runs.Plan,
            "runs/<id:run_id>/grants": runs.Grants,
            "runs/<id:run_id>/notes": notes.Notes,
            "runs/<id:run_id>/references": notes.References,
        }
    ),
    path("runs/<id:run_id>/reveal/", reveal.reveal_page, name="reveal"),
    path("runs/<id:run_id>/mask/", reveal.mask_again, name="mask_again"),
    path("runs/<id:run_id>/checkpoints/", checkpoint_picker.steps_page, name="steps"),
    path("checkpoints/<id:checkpoint_id>/", checkpoint.checkpoint_page, name="checkpoint"),
    path(
        "checkpoints/<id:checkpoint_id>/download/", downloads.download_state, name="download_state"
    ),
    path("checkpoints/<id:checkpoint_id>/compare/", compare.compare_page, name="compare"),
    path(
        "checkpoints/<id:checkpoint_id>/compare/download/",
        downloads.download_both,
        name="download_both",
    ),
]
