"""Setting up an authenticator app, and giving its code at sign-in."""

import base64
from textwrap import wrap

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url
from allauth.mfa.adapter import get_adapter
from allauth.mfa.stages import AuthenticateStage
from allauth.mfa.totp.internal.auth import generate_totp_secret
from django import forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from tenants.pages.accounts.sessions import note_code_passed
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page, redirect_saying
from tenants.pages.sent_forms import show_once
from tenants.services import totp

_OFFERED = "offered_secret"


class CodeForm(PageForm):
    code = forms.CharField(
        max_length=100,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
        help_text="The six digits that your app shows, or one of your recovery codes.",
    )


@login_not_required
@never_cache
@form_page
def second_step(request: HttpRequest) -> HttpResponse:
    """allauth comes here between the password or the provider and the sign-in itself."""
    if not (stage := LoginStageController.enter(request, AuthenticateStage.key)):
        return redirect("account_login")
    person, form = stage.login.user, CodeForm(request.POST or None)
    form.fields["code"].widget.attrs["autofocus"] = True
    if form.is_valid():
        with form.showing_refusals(request):
            totp.check_code(person, form.cleaned_data["code"], address=_address(request))
            note_code_passed(request, person)
            return stage.exit()
    context = {"form": form, "username": person.username}
    return render(request, "account/second_step.html", context, status=form.http_status)


@form_page
def authenticator(request: HttpRequest) -> HttpResponse:
    form = CodeForm(request.POST or None)
    return _manage(request, form) if signed_in(request).totp_since else _set_up(request, form)


def _set_up(request: HttpRequest, form: CodeForm) -> HttpResponse:
    person, adapter = signed_in(request), get_adapter()
    if _OFFERED in request.session:
        secret = adapter.decrypt(request.session[_OFFERED])
    else:
        secret = generate_totp_secret()
        request.session[_OFFERED] = adapter.encrypt(secret)
    form.fields["code"].help_text = "The six digits that the app shows now."
    if form.is_valid():
        with form.showing_refusals(request):
            codes = totp.set_up(secret, form.cleaned_data["code"], actor=person)
            del request.session[_OFFERED]
            update_session_auth_hash(request, person)
            note_code_passed(request, person)
            person.lacks_totp = False
            person.forget_roles()
            return _show(request, codes)
    picture = adapter.build_totp_svg(adapter.build_totp_url(person, secret))
    context = {
        "form": form,
        "secret": " ".join(wrap(secret, 4)),
        "picture": base64.b64encode(picture.encode()).decode(),
    }
    return render(request, "account/totp_set_up.html", context, status=form.http_status)


def _manage(request: HttpRequest, form: CodeForm) -> HttpResponse:
    person, wish = signed_in(request), request.POST.get("do")
    if wish not in ("renew", "remove"):
        # The set-up form, from a tab that was open before the app was set up in another.
        form = CodeForm()
    if form.is_valid():
        code, address = form.cleaned_data["code"], _address(request)
        with form.showing_refusals(request):
            if wish == "renew":
                codes = totp.renew_recovery_codes(code, address=address, actor=person)
                return _show(request, codes)
            totp.remove(code, address=address, actor=person)
            update_session_auth_hash(request, person)
            message = "Your authenticator app and recovery codes are removed."
            return redirect_saying(request, message, "authenticator")
    context = {"form": form, "left": totp.recovery_codes_left(person)}
    return render(request, "account/totp.html", context, status=form.http_status)


def _show(request: HttpRequest, codes: list[str]) -> HttpResponse:
    context = {
        "codes": "\n".join("-".join(wrap(code, 4)) for code in codes),
        "onward": get_next_redirect_url(request) or "/",
    }
    return show_once(request, "account/recovery_codes.html", context)


def _address(request: HttpRequest) -> str:
    return str(account_adapter(request).get_client_ip(request))
