from django.urls import path

from checkpoints.desk.pages import action, handover, queue, review, review_edit, stalled_run

urlpatterns = [
    path("", queue.queue_page, name="queue"),
    path("queue.csv", queue.queue_csv, name="queue_csv"),
    path("queue/runs/<id:run_id>/", stalled_run.stalled_run_page, name="stalled_run"),
    path("reviews/<id:review_id>/", review.review_page, name="review"),
    path("reviews/<id:review_id>/edit/", review_edit.edit_page, name="review_edit"),
    path("reviews/<id:review_id>/hand-over/", handover.handover_page, name="review_handover"),
    path("actions/<id:action_id>/", action.action_page, name="action"),
    path("actions/<id:action_id>/content/", action.action_part, name="action_part"),
]
