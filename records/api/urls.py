from checkpoints.web.api.endpoint import Endpoint
from checkpoints.web.api.routing import api_paths
from records.api import exports, integrity
from records.api.erasure import ErasurePreviews, Erasures, RunErasure
from records.api.holds import (
    Hold,
    HoldJobPreviews,
    HoldJobs,
    HoldPreviews,
    Holds,
    JobRelease,
    Release,
    RunHolds,
)
from records.api.oversight import OversightReport
from records.api.retention import Retention, RetentionPreviews

ROUTES: dict[str, type[Endpoint]] = {
    "runs/<id:run_id>/exports": exports.RunExports,
    "tenants/<str:slug>/exports": exports.Exports,
    "jobs/<id:job_id>/pack": exports.Download,
    "tenants/<str:slug>/seals": integrity.Seals,
    "tenants/<str:slug>/proofs/inclusion": integrity.InclusionProof,
    "tenants/<str:slug>/proofs/consistency": integrity.ConsistencyProof,
    "tenants/<str:slug>/feed": integrity.Feed,
    "tenants/<str:slug>/verification": integrity.Verification,
    "tenants/<str:slug>/oversight-report": OversightReport,
    "runs/<id:run_id>/holds": RunHolds,
    "tenants/<str:slug>/holds": Holds,
    "tenants/<str:slug>/holds/previews": HoldPreviews,
    "tenants/<str:slug>/hold-jobs": HoldJobs,
    "tenants/<str:slug>/hold-jobs/previews": HoldJobPreviews,
    "jobs/<id:job_id>/release": JobRelease,
    "holds/<id:hold_id>": Hold,
    "holds/<id:hold_id>/release": Release,
    "runs/<id:run_id>/erasure": RunErasure,
    "tenants/<str:slug>/erasures": Erasures,
    "tenants/<str:slug>/erasures/previews": ErasurePreviews,
    "tenants/<str:slug>/retention": Retention,
    "tenants/<str:slug>/retention/previews": RetentionPreviews,
}

urlpatterns = api_paths(ROUTES)
