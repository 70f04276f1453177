from checkpoints.api.endpoint import Endpoint
from checkpoints.api.routing import api_paths
from records.api import integrity

ROUTES: dict[str, type[Endpoint]] = {
    "tenants/<str:slug>/seals": integrity.Seals,
    "tenants/<str:slug>/proofs/inclusion": integrity.InclusionProof,
    "tenants/<str:slug>/proofs/consistency": integrity.ConsistencyProof,
    "tenants/<str:slug>/feed": integrity.Feed,
    "tenants/<str:slug>/verification": integrity.Verification,
}

urlpatterns = api_paths(ROUTES)
