from checkpoints.langgraph import api
from checkpoints.web.api.routing import api_paths

urlpatterns = api_paths(
    {
        "langgraph/invocations": api.Invocations,
        "langgraph/steps": api.Steps,
        "langgraph/histories": api.Histories,
        "langgraph/deletions": api.Deletions,
    }
)
