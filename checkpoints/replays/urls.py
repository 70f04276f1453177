from checkpoints.replays import api
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "tenants/<str:slug>/replays": api.Replays,
            "replays/<id:replay_id>": api.Replay,
            "replays/<id:replay_id>/cases": api.Cases,
            "replays/<id:replay_id>/cases/<id:case_id>": api.Case,
            "replays/<id:replay_id>/cases/<id:case_id>/lookups": api.Lookups,
            "replays/<id:replay_id>/cases/<id:case_id>/live-calls": api.LiveCalls,
            "replays/<id:replay_id>/version": api.Version,
            "replays/<id:replay_id>/cancel": api.Cancellation,
            "replays/<id:replay_id>/sign-off": api.SignOff,
        }
    ),
]
