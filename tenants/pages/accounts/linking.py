"""Where a person proves that an account is theirs, so that they end up with only one."""

import time
from dataclasses import asdict
from urllib.parse import urlsplit

from allauth.account.adapter import get_adapter
from allauth.account.utils import perform_login
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve, reverse
from django.views.decorators.cache import never_cache

from audit.refusals import Invalid
from tenants.models import Invitation, Person, TenantGrant
from tenants.pages.accounts.identity_provider import require_provider
from tenants.pages.accounts.sessions import note_code_passed
from tenants.pages.forms import PageForm, form_page, sent
from tenants.reading.claims import Claims
from tenants.services import linking, single_sign_on, totp
from tenants.services.invitations import find_invitation

# An identity that the provider has vouched for, while its owner answers this page.
_WAITING = "waiting_identity"


def password_field(label: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "current-password"})
    return forms.CharField(label=label, strip=False, widget=widget)


def _code_field(label: str, *, required: bool) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"})
    return forms.CharField(label=label, max_length=100, required=required, widget=widget)


class ProofForm(PageForm):
    """The fields whose names start with `own_` are for the account that the person came with."""

    username = forms.CharField(
        max_length=150,
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
    )
    password = password_field("Its password")
    code = _code_field("Its code, if it has an authenticator app", required=False)

    def __init__(self, typed: QueryDict | None, own: Person | None) -> None:
        super().__init__(typed)
        if own:
            self.fields["username"].label = "Username of your other account"
        if own and not own.issuer:
            self.fields["own_password"] = password_field(f"Password of {own.username}")
        if own and own.totp_since:
            label = f"Code from the authenticator app of {own.username}"
            self.fields["own_code"] = _code_field(label, required=True)


def token_in(address: str, page_name: str) -> str:
    try:
        page = resolve(urlsplit(address).path)
    except Resolver404:
        return ""
    return str(page.kwargs["token"]) if page.url_name == page_name else ""


def enter(
    request: HttpRequest, claims: Claims, wanted: str, *, said_new: bool = False
) -> HttpResponse:
    """Sign in to the identity's account, which is made if there is none."""
    person = single_sign_on.accept_sign_in(
        claims, actor=single_sign_on.PROVIDER, invitation=_invitation(wanted), said_new=said_new
    )
    request.session.pop(_WAITING, None)
    if request.user.is_authenticated:
        get_adapter(request).logout(request)
    return perform_login(request, person, redirect_url=wanted)


def ask(request: HttpRequest, claims: Claims, wanted: str) -> HttpResponse:
    request.session.cycle_key()
    request.session[_WAITING] = {"claims": asdict(claims), "wanted": wanted, "at": time.time()}
    return redirect("link_accounts")


@login_not_required
@never_cache
@form_page
def link_page(request: HttpRequest) -> HttpResponse:
    claims, wanted = _waiting(request)
    person = request.user if isinstance(request.user, Person) else None
    if not claims and not person:
        return redirect("account_login")
    if claims and request.POST.get("do") == "new":
        return enter(request, claims, wanted, said_new=True)
    own = single_sign_on.account_of(claims.issuer, claims.subject) if claims else person
    if own and own.issuer and not claims:
        # An open session is no proof, since anyone may be sitting at it.
        return render(request, "account/link.html", {"own": own})
    form = ProofForm(sent(request), own)
    if person and person != own and not person.issuer:
        form.initial["username"] = person.username
    if form.is_valid():
        with form.showing_refusals(request):
            other = _check_credentials(request, form.cleaned_data, own)
            return finish(request, claims, other, own, wanted)
    context: dict[str, object] = {"form": form, "own": own, "claims": claims, "wanted": wanted}
    if claims and not own:
        context["not_new"] = single_sign_on.why_no_new_account(claims, _invitation(wanted))
    return render(request, "account/link.html", context, status=form.http_status)


def finish(
    request: HttpRequest,
    claims: Claims | None,
    account: Person,
    duplicate: Person | None = None,
    wanted: str = "",
) -> HttpResponse:
    """Link or merge the accounts. The caller has checked every credential of both."""
    held = _roles_of(account, duplicate)
    if claims:
        person = linking.link(claims, actor=account)
        way = f"From now on you sign in with {require_provider().name}."
    else:
        assert duplicate is not None
        person = linking.merge(duplicate, actor=account)
        way = "Sign in with that name and its password."
    request.session.pop(_WAITING, None)
    get_adapter(request).login(request, person)
    note_code_passed(request, person)
    merged = f"Your accounts are now one, called {person.username}. " if duplicate else ""
    messages.success(request, merged + way)
    if lost := ", ".join(sorted(held - _roles_of(person))):
        messages.warning(request, f"You no longer hold: {lost}. Ask another admin if you need to.")
    return redirect("profile" if duplicate or not wanted else wanted)


def check_password(
    request: HttpRequest, username: str, password: str, field: str = "password"
) -> Person:
    """As at sign-in, so that a wrong one is logged and counts towards the lockout."""
    adapter = get_adapter(request)
    is_own = username == request.user.get_username()
    try:
        if person := adapter.authenticate(request, username=username, password=password):
            return person
        raise adapter.validation_error(
            "enter_current_password" if is_own else "username_password_mismatch"
        )
    except forms.ValidationError as error:
        raise Invalid({field: error.messages}) from None


def _check_credentials(request: HttpRequest, typed: dict[str, str], own: Person | None) -> Person:
    """Check passwords before codes, since checking a code uses it up."""
    other = check_password(request, typed["username"], typed["password"])
    if other == own:
        raise Invalid.field("username", "This is the account that you came with. Name the other.")
    if own and not own.issuer:
        check_password(request, own.username, typed["own_password"], "own_password")
    if other.totp_since and not typed["code"]:
        raise Invalid.field("code", "This account has an authenticator app. Give its code too.")
    address = get_adapter(request).get_client_ip(request)
    for field, account in (("code", other), ("own_code", own)):
        if account and account.totp_since:
            totp.check_code(account, typed[field], address=address, field=field)
    return other


def _waiting(request: HttpRequest) -> tuple[Claims | None, str]:
    waiting = request.session.get(_WAITING)
    if waiting and time.time() - waiting["at"] < settings.IDLE_MINUTES * 60:
        return Claims(**waiting["claims"]), waiting["wanted"]
    return None, reverse("profile")


def _invitation(wanted: str) -> Invitation | None:
    return find_invitation(token) if (token := token_in(wanted, "invitation")) else None


def _roles_of(*accounts: Person | None) -> set[str]:
    grants = TenantGrant.objects.filter(user__in=list(filter(None, accounts)))
    held = grants.values_list("permission__codename", "content_object__name")
    return {f"{role} in {tenant}" for role, tenant in held}
