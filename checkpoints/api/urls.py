from typing import Any, NoReturn

from django.urls import URLPattern, path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from audit.refusals import NotFound
from checkpoints.api.endpoint import Endpoint
from checkpoints.api.views import actions, checkpoints, jobs, notes, reviews, runs, tenants

ROUTES: dict[str, type[Endpoint]] = {
    "checkpoints": checkpoints.Checkpoints,
    "checkpoints/<id:checkpoint_id>": checkpoints.Checkpoint,
    "checkpoints/<id:checkpoint_id>/state": checkpoints.State,
    "checkpoints/<id:checkpoint_id>/diff": checkpoints.Diff,
    "checkpoints/<id:checkpoint_id>/restore": checkpoints.Restore,
    "checkpoints/<id:checkpoint_id>/forks": checkpoints.Forks,
    "runs": runs.Runs,
    "runs/resume": runs.Resume,
    "runs/<id:run_id>": runs.Run,
    "runs/<id:run_id>/actions": actions.Actions,
    "runs/<id:run_id>/events": runs.Events,
    "runs/<id:run_id>/reviews": reviews.ResumeReviews,
    "runs/<id:run_id>/finish": runs.Finish,
    "runs/<id:run_id>/plan": runs.Plan,
    "runs/<id:run_id>/retries": runs.Retries,
    "runs/<id:run_id>/wake": runs.Wake,
    "runs/<id:run_id>/dismissal": runs.FailureDismissal,
    "runs/<id:run_id>/grants": runs.Grants,
    "runs/<id:run_id>/notes": notes.Notes,
    "runs/<id:run_id>/references": notes.References,
    "runs/<id:run_id>/stop": runs.Stop,
    "runs/<id:run_id>/rollbacks": runs.Rollbacks,
    "actions/<id:action_id>": actions.Action,
    "actions/<id:action_id>/result": actions.Result,
    "actions/<id:action_id>/dismissal": actions.DisputeDismissal,
    "reviews": reviews.Reviews,
    "reviews/<id:review_id>": reviews.Review,
    "reviews/<id:review_id>/decisions": reviews.Decisions,
    "reviews/<id:review_id>/withdrawal": reviews.Withdrawal,
    "reviews/<id:review_id>/assignment": reviews.Assignment,
    "jobs": jobs.Jobs,
    "jobs/<id:job_id>": jobs.Job,
    "jobs/<id:job_id>/items": jobs.JobItems,
    "jobs/<id:job_id>/approval": jobs.Approval,
    "jobs/<id:job_id>/cancellation": jobs.Cancellation,
    "tenants/<str:slug>/policy": tenants.Policy,
    "tenants/<str:slug>/policy/versions": tenants.PolicyVersions,
    "tenants/<str:slug>/policy/previews": tenants.PolicyPreviews,
    "tenants/<str:slug>/four-eyes": tenants.FourEyes,
    "tenants/<str:slug>/bulk-previews": jobs.BulkPreviews,
    "tenants/<str:slug>/bulk-jobs": jobs.BulkJobs,
    "tenants/<str:slug>/agents/<path:name>/suspension": tenants.Suspension,
    "tenants/<str:slug>/agents/<path:name>/reinstatement": tenants.Reinstatement,
}


class NoSuchRoute(Endpoint):
    schema = None

    def check_permissions(self, request: Any) -> NoReturn:
        raise NotFound("route or id")


def _paths(views: dict[str, Any], ending: str) -> list[URLPattern]:
    return [path(f"api/v1/{route}{ending}", view) for route, view in views.items()]


_views = {route: endpoint.as_view() for route, endpoint in ROUTES.items()}
_views |= {
    "schema": SpectacularAPIView.as_view(
        patterns=_paths(_views, ""), renderer_classes=[OpenApiJsonRenderer, OpenApiYamlRenderer2]
    ),
    "docs": SpectacularSwaggerSplitView.as_view(
        url="/api/v1/schema", template_name="api_docs.html"
    ),
}

urlpatterns = [
    *_paths(_views, ""),
    *_paths(_views, "/"),
    re_path(r"^api/", NoSuchRoute.as_view()),
]
