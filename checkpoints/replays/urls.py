from django.urls import path

from checkpoints.replays import api
from checkpoints.replays.pages import case, replay, replay_list, starting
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
            "replays/<id:replay_id>/cancel": api.ReplayCancellation,
            "replays/<id:replay_id>/sign-off": api.SignOff,
        }
    ),
    path("selections/<id:selection_id>/replay/", starting.selection_page, name="selection_replay"),
    path("actions/<id:action_id>/replay/", starting.action_page, name="replay_action"),
    path("oversight/replays/", replay_list.replays_page, name="replays"),
    path("replays/<id:replay_id>/", replay.replay_page, name="replay"),
    path("replays/<id:replay_id>/progress/", replay.replay_progress, name="replay_progress"),
    path("replays/<id:replay_id>/report/", replay.report_page, name="replay_report"),
    path("replays/<id:replay_id>/cases/<id:case_id>/", case.case_page, name="replay_case"),
]
