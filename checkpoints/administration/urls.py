from django.urls import path

from checkpoints.administration.pages import deliveries, operator, removal, teams

urlpatterns = [
    path("admin/people/<id:person_id>/remove/", removal.removal_page, name="admin_removal"),
    path("admin/teams/", teams.teams_page, name="admin_teams"),
    path("admin/teams/new/", teams.new_team_page, name="admin_new_team"),
    path("admin/teams/<id:team_id>/", teams.team_page, name="admin_team"),
    path("admin/webhooks/<id:webhook_id>/", deliveries.webhook_page, name="admin_webhook"),
    path("operator/", operator.tenants_page, name="operator"),
    path("operator/tenants/<slug:slug>/", operator.tenant_page, name="operator_tenant"),
    path(
        "operator/tenants/<slug:slug>/invitations/<id:invitation_id>/withdraw/",
        operator.withdraw,
        name="operator_withdraw",
    ),
]
