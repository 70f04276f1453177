from django.urls import path

from checkpoints.search import api
from checkpoints.search.pages import pasted_list, run_list
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths({"tenants/<str:slug>/searches": api.Searches}),
    path("runs/", run_list.runs_page, name="runs"),
    path("runs/list/", pasted_list.pasted_list_page, name="pasted_list"),
]
