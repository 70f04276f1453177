from allauth.account import views as allauth
from django.urls import include, path

from tenants.pages import deliveries, webhooks
from tenants.pages.first_run import first_run
from tenants.pages.invitation import invitation_page
from tenants.pages.profile import profile

urlpatterns = [
    path("accounts/login/", allauth.LoginView.as_view(), name="account_login"),
    path("accounts/logout/", allauth.LogoutView.as_view(), name="account_logout"),
    path(
        "accounts/password/", allauth.PasswordChangeView.as_view(), name="account_change_password"
    ),
    path("accounts/profile/", profile, name="profile"),
    path("admin/webhooks/", webhooks.webhooks_page, name="admin_webhooks"),
    path("admin/webhooks/new/", webhooks.add_page, name="admin_webhook_add"),
    path("admin/webhooks/<id:webhook_id>/", deliveries.webhook_page, name="admin_webhook"),
    path(
        "admin/webhooks/<id:webhook_id>/change/", webhooks.change_page, name="admin_webhook_change"
    ),
    path(
        "admin/webhooks/<id:webhook_id>/secret/", webhooks.secret_page, name="admin_webhook_secret"
    ),
    path(
        "admin/webhooks/<id:webhook_id>/remove/", webhooks.remove_page, name="admin_webhook_remove"
    ),
    path("admin/", include("tenants.pages.admin.urls")),
    path("invitations/<str:token>/", invitation_page, name="invitation"),
    path("first-run/<str:token>/", first_run, name="first_run"),
]
