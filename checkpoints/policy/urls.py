from django.urls import path

from checkpoints.policy import api
from checkpoints.policy.pages import draft, draft_rule, policy, tenant_settings
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "tenants/<str:slug>/policy": api.Policy,
            "tenants/<str:slug>/policy/versions": api.PolicyVersions,
            "tenants/<str:slug>/policy/previews": api.PolicyPreviews,
            "tenants/<str:slug>/four-eyes": api.FourEyes,
        }
    ),
    path("policy/", policy.policy_page, name="policy"),
    path("policy/history/", policy.policy_history, name="policy_history"),
    path("policy/draft/", draft.policy_draft_page, name="policy_draft"),
    path("policy/draft/rules/<slug:key>/", draft_rule.draft_rule_page, name="policy_draft_rule"),
    path("policy/drafts/<id:draft_id>/", draft.draft_preview_page),
    path("admin/settings/", tenant_settings.settings_page, name="admin_settings"),
]
