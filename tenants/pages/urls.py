from allauth.account import views as allauth
from django.urls import include, path

from tenants.pages import deliveries, sign_in, single_sign_on, totp, webhooks
from tenants.pages.first_run import first_run
from tenants.pages.invitation import invitation_page
from tenants.pages.profile import profile
from tenants.pages.sign_in_settings import sign_in_settings

urlpatterns = [
    path("accounts/login/", sign_in.sign_in, name="account_login"),
    path("accounts/logout/", allauth.LogoutView.as_view(), name="account_logout"),
    path("accounts/password/", sign_in.change_password, name="account_change_password"),
    path("accounts/code/", totp.second_step, name="mfa_authenticate"),
    path("accounts/authenticator/", totp.authenticator, name="authenticator"),
    path("accounts/sso/", single_sign_on.start, name="sso_start"),
    path("accounts/sso/connect/", single_sign_on.connect, name="sso_connect"),
    path(
        "accounts/sso/callback/",
        single_sign_on.callback,
        {"provider_id": single_sign_on.PROVIDER_ID},
        name="openid_connect_callback",
    ),
    path("accounts/profile/", profile, name="profile"),
    path("admin/sign-in/", sign_in_settings, name="admin_sign_in"),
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
