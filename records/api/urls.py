from checkpoints.api.endpoint import Endpoint
from checkpoints.api.routing import api_paths
from records.api import exports, integrity, keeping

ROUTES: dict[str, type[Endpoint]] = {
    "runs/<id:run_id>/exports": exports.RunExports,
    "tenants/<str:slug>/exports": exports.Exports,
    "jobs/<id:job_id>/pack": exports.Download,
    "tenants/<str:slug>/seals": integrity.Seals,
    "tenants/<str:slug>/proofs/inclusion": integrity.InclusionProof,
    "tenants/<str:slug>/proofs/consistency": integrity.ConsistencyProof,
    "tenants/<str:slug>/feed": integrity.Feed,
    "tenants/<str:slug>/verification": integrity.Verification,
    "runs/<id:run_id>/holds": keeping.RunHolds,
    "tenants/<str:slug>/holds": keeping.Holds,
    "holds/<id:hold_id>": keeping.Hold,
    "holds/<id:hold_id>/release": keeping.Release,
    "runs/<id:run_id>/erasure": keeping.RunErasure,
    "tenants/<str:slug>/erasures": keeping.Erasures,
    "tenants/<str:slug>/erasures/previews": keeping.ErasurePreviews,
    "tenants/<str:slug>/retention": keeping.Retention,
    "tenants/<str:slug>/retention/previews": keeping.RetentionPreviews,
}

urlpatterns = api_paths(ROUTES)
