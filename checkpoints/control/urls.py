from django.urls import path

from checkpoints.control.api import runs
from checkpoints.control.api.bulk import BulkJobs, BulkPreviews
from checkpoints.control.pages import bulk, bulk_previews, fork, rollback, run_controls
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "checkpoints/<id:checkpoint_id>/restore": runs.Restore,
            "checkpoints/<id:checkpoint_id>/forks": runs.Forks,
            "runs/resume": runs.Resume,
            "runs/<id:run_id>/finish": runs.Finish,
            "runs/<id:run_id>/retries": runs.Retries,
            "runs/<id:run_id>/wake": runs.Wake,
            "runs/<id:run_id>/dismissal": runs.FailureDismissal,
            "runs/<id:run_id>/rollbacks": runs.Rollbacks,
            "runs/<id:run_id>/lifts": runs.Lifts,
            "tenants/<str:slug>/bulk-jobs/previews": BulkPreviews,
            "tenants/<str:slug>/bulk-jobs": BulkJobs,
        }
    ),
    *(
        path(
            f"runs/<id:run_id>/{name}/",
            run_controls.control_page,
            {"name": name},
            name=f"run_{name}",
        )
        for name in run_controls.CONTROLS
    ),
    path("runs/<id:run_id>/rollback/", rollback.rollback_page, name="rollback"),
    path("checkpoints/<id:checkpoint_id>/fork/", fork.fork_page, name="fork"),
    path("rollbacks/<id:job_id>/", rollback.progress_page, name="rollback_progress"),
    path("jobs/bulk/", bulk.bulk_page, name="bulk"),
    *(
        path(
            f"selections/<id:selection_id>/{act}/",
            bulk_previews.selection_page,
            {"act": act},
            name=f"selection_{act}",
        )
        for act in ("stop", "rollback")
    ),
    path("suspensions/", bulk.suspend, name="suspend"),
    path("suspensions/<id:agent_id>/lift/", bulk.lift, name="lift_suspension"),
]
