from django.urls import include, path

# Django tries these in order, so the routes that agents call at every step come first.
urlpatterns = [
    path("", include("checkpoints.runs.urls")),
    path("", include("checkpoints.langgraph.urls")),
    path("", include("checkpoints.control.urls")),
    path("", include("checkpoints.gate.urls")),
    path("", include("checkpoints.conversations.urls")),
    path("", include("checkpoints.grounds.urls")),
    path("", include("checkpoints.jobs.urls")),
    path("", include("checkpoints.policy.urls")),
    path("", include("checkpoints.search.urls")),
    path("", include("checkpoints.timeline.urls")),
    path("", include("checkpoints.actions.urls")),
    path("", include("checkpoints.desk.urls")),
    path("", include("checkpoints.replays.urls")),
    path("", include("checkpoints.oversight.urls")),
    path("", include("checkpoints.administration.urls")),
]
