from django.urls import path

from checkpoints.search.pages import pasted_list, run_list

urlpatterns = [
    path("runs/", run_list.runs_page, name="runs"),
    path("runs/list/", pasted_list.pasted_list_page, name="pasted_list"),
]
