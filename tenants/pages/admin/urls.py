from django.urls import path

from tenants.pages.admin import (
    agent_roles,
    agents,
    home,
    keys,
    networks,
    people,
    sign_in_settings,
    webhooks,
)

urlpatterns = [
    path("", home.admin_home, name="admin"),
    path("people/", people.people_page, name="admin_people"),
    path("people/<id:person_id>/", people.person_page, name="admin_person"),
    path("invitations/new/", people.invite_page, name="admin_invite"),
    path("invitations/<id:invitation_id>/withdraw/", people.withdraw, name="admin_withdraw"),
    path("agents/", agents.agents_page, name="admin_agents"),
    path("agents/new/", agents.new_agent_page, name="admin_new_agent"),
    path("agents/<id:agent_id>/", agents.agent_page, name="admin_agent"),
    path("keys/<id:key_id>/", keys.key_page, name="admin_key"),
    path("agent-roles/", agent_roles.agent_roles_page, name="admin_agent_roles"),
    path("agent-roles/new/", agent_roles.agent_role_page, name="admin_new_agent_role"),
    path("agent-roles/<int:role_id>/", agent_roles.agent_role_page, name="admin_agent_role"),
    path("networks/", networks.networks_page, name="admin_networks"),
    path("networks/new/", networks.network_page, name="admin_new_network"),
    path("networks/<id:network_id>/", networks.network_page, name="admin_network"),
    path("sign-in/", sign_in_settings.sign_in_page, name="admin_sign_in"),
    path("webhooks/", webhooks.webhooks_page, name="admin_webhooks"),
    path("webhooks/new/", webhooks.add_page, name="admin_webhook_add"),
    path("webhooks/<id:webhook_id>/change/", webhooks.change_page, name="admin_webhook_change"),
    path("webhooks/<id:webhook_id>/secret/", webhooks.secret_page, name="admin_webhook_secret"),
    path("webhooks/<id:webhook_id>/remove/", webhooks.remove_page, name="admin_webhook_remove"),
]
