from django.urls import path

from checkpoints.actions.api import TenantActions
from checkpoints.actions.pages.action_list import actions_page
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths({"tenants/<str:slug>/actions": TenantActions}),
    path("actions/", actions_page, name="actions"),
]
