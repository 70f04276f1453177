from django.urls import path

from checkpoints.pages import (
    action,
    checkpoint,
    choosing,
    compare,
    downloads,
    fork,
    queue,
    revealing,
    review,
    review_edit,
    rollback,
    stalled_run,
)

urlpatterns = [
    path("", queue.queue_page, name="queue"),
    path("queue.csv", queue.queue_csv, name="queue_csv"),
    path("queue/runs/<id:run_id>/", stalled_run.stalled_run_page, name="stalled_run"),
    path("reviews/<id:review_id>/", review.review_page, name="review"),
    path("reviews/<id:review_id>/edit/", review_edit.edit_page, name="review_edit"),
    path("actions/<id:action_id>/", action.action_page, name="action"),
    path("actions/<id:action_id>/content/", action.action_part, name="action_part"),
    path("runs/<id:run_id>/reveal/", revealing.reveal_page, name="reveal"),
    path("runs/<id:run_id>/mask/", revealing.mask_again, name="mask_again"),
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
    path("checkpoints/<id:checkpoint_id>/fork/", fork.fork_page, name="fork"),
    path("runs/<id:run_id>/steps/", choosing.steps_page, name="steps"),
    path("runs/<id:run_id>/rollback/", rollback.rollback_page, name="rollback"),
    path("rollbacks/<id:job_id>/", rollback.progress_page, name="rollback_progress"),
]
