"""Sign-in, lockout and passwords are django-allauth's. This puts each step on the record."""

from typing import Any

from allauth.account import forms, views
from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.password_validation import password_validators_help_texts
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from audit.refusals import Forbidden
from tenants.models import Person
from tenants.pages.accounts.sessions import WAS_ENDED, WAS_IDLE
from tenants.pages.current import signed_in
from tenants.pages.typed_text.store import forget_all
from tenants.services import accounts, lockouts
from tenants.services.people import require_passwords


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        require_passwords()
    context = {name: request.session.get(name) for name in (WAS_IDLE, WAS_ENDED)}
    return views.LoginView.as_view(extra_context=context)(request)


def change_password(request: HttpRequest) -> HttpResponse:
    accounts.require_password(signed_in(request))
    return views.PasswordChangeView.as_view()(request)


class AccountAdapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "The username or the password is wrong.",
        "too_many_login_attempts": lockouts.locked("passwords"),
        "enter_current_password": "This is not your current password.",
    }

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        try:
            super().pre_authenticate(request, **credentials)
        except ValidationError:
            self._record_failure(request, credentials["username"], locked_out=True)
            raise

    def authenticate(self, request: HttpRequest, **credentials: Any) -> Person | None:
        person = super().authenticate(request, **credentials)
        if person and person.is_active:
            return person
        self._record_failure(request, credentials["username"], locked_out=False)
        return None

    def login(self, request: HttpRequest, user: Person) -> None:
        # Recorded first: if the log cannot be written, nobody gets in.
        accounts.record_sign_in(actor=user, address=self.get_client_ip(request))
        super().login(request, user)

    def logout(self, request: HttpRequest) -> None:
        person = signed_in(request)
        super().logout(request)
        accounts.record_sign_out(actor=person)
        forget_all(str(person.id))

    def set_password(self, user: Person, password: str) -> None:
        accounts.change_password(password, actor=user)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("profile")

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth's key includes the Host header, which would give each port five more guesses."""
        return str(credentials["username"]).lower()

    def _record_failure(self, request: HttpRequest, username: str, *, locked_out: bool) -> None:
        address = self.get_client_ip(request)
        accounts.record_failed_sign_in(username, address=address, locked_out=locked_out)


class SignInForm(forms.LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Scripts written for Django's own sign-in call the field `username`.
        if "username" in self.data and "login" not in self.data:
            self.data: dict[str, str] = {
                **dict(self.data.items()),
                "login": self.data["username"],
            }
        self.fields["login"].widget.attrs.update(autofocus=True, autocapitalize="none")
        _drop_hints(self)


class ChangePasswordForm(forms.ChangePasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _drop_hints(self)
        self.fields["oldpassword"].label = "Current password"
        self.fields["password1"].label = "New password"
        self.fields["password1"].help_text = password_rules()
        self.fields["password2"].label = "New password again"

    def clean_oldpassword(self) -> str:
        try:
            return super().clean_oldpassword()
        except ValidationError:
            refusal = Forbidden("wrong_password", "The current password was wrong.")
            refusal.record(self.user, attempted="change_password")
            raise


def password_rules() -> str:
    return " ".join(password_validators_help_texts())


def _drop_hints(form: forms.LoginForm | forms.ChangePasswordForm) -> None:
    """allauth repeats each label as a placeholder, and offers a reset by mail that we lack."""
    for field in form.fields.values():
        field.widget.attrs.pop("placeholder", None)
        field.help_text = ""
