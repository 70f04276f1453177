from allauth.account import views as allauth
from django.urls import include, path

from tenants.pages.accounts import identity_provider, linking, sign_in, single_sign_on, totp
from tenants.pages.accounts.first_run import first_run
from tenants.pages.accounts.invitation import invitation_page
from tenants.pages.accounts.profile import profile
from tenants.pages.accounts.sessions import time_left
from tenants.pages.sent_forms import shown_once_page
from tenants.pages.typed_text import views as typed_text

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
        {"provider_id": identity_provider.PROVIDER_ID},
        name="openid_connect_callback",
    ),
    path("accounts/sso/logout/", single_sign_on.provider_logout, name="sso_logout"),
    path("accounts/link/", linking.link_page, name="link_accounts"),
    path("accounts/profile/", profile, name="profile"),
    path("accounts/session/", time_left, name="session"),
    path("accounts/unsent/", typed_text.keep, name="unsent"),
    path("accounts/unsent/discard/", typed_text.discard, name="discard_unsent"),
    path("accounts/shown/<id:sent_id>/", shown_once_page, name="shown_once"),
    path("admin/", include("tenants.pages.admin.urls")),
    path("invitations/<str:token>/", invitation_page, name="invitation"),
    path("first-run/<str:token>/", first_run, name="first_run"),
]
