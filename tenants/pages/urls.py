from allauth.account import views as allauth
from django.urls import path

from tenants.pages.first_run import first_run
from tenants.pages.profile import profile

urlpatterns = [
    path("accounts/login/", allauth.LoginView.as_view(), name="account_login"),
    path("accounts/logout/", allauth.LogoutView.as_view(), name="account_logout"),
    path(
        "accounts/password/", allauth.PasswordChangeView.as_view(), name="account_change_password"
    ),
    path("accounts/profile/", profile, name="profile"),
    path("first-run/<str:token>/", first_run, name="first_run"),
]
