"""The smallest pages that use the shell as the real ones do."""

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import include, path

from audit.refusals import Invalid, NotFound, Refusal
from tenants.access import Right
from tenants.pages.current import current_tenant, switch_to
from tenants.pages.forms import PageForm
from waypost.urls import handler400, handler403, handler404, handler500  # noqa: F401

REFUSALS = {
    "conflict": lambda: Refusal("review_closed", "Someone decided this already."),
    "field": lambda: Invalid.field("reason", "Say more."),
    "other field": lambda: Invalid.field("target_step", "There is none."),
    "missing": lambda: NotFound("run"),
}


class ReasonForm(PageForm):
    reason = forms.CharField()


def section(right):
    def view(request):
        current_tenant(request, right)
        return render(request, "base.html", {"queue_count": lambda: 8})

    return view


def thing(request, tenant_id):
    switch_to(request, tenant_id)
    return render(request, "base.html")


def refuse(request, kind):
    form = ReasonForm(request.POST)
    with form.showing_refusals(request):
        raise REFUSALS[kind]()
    return render(request, "components/form.html", {"form": form}, status=form.http_status)


def crash(request):
    raise RuntimeError("a secret detail")


urlpatterns = [
    path("", section(Right.READ), name="queue"),
    path("runs/", section(Right.READ), name="runs"),
    path("actions/", section(Right.READ), name="actions"),
    path("log/", section(Right.READ_LOG), name="log"),
    path("policy/", section(Right.READ_POLICY), name="policy"),
    path("oversight/", section(Right.READ), name="oversight"),
    path("jobs/", section(Right.READ_JOBS), name="jobs"),
    path("things/<uuid:tenant_id>/", thing),
    path("refuse/<kind>/", refuse, name="refuse"),
    path("crash/", crash),
    path("api/ping", login_not_required(lambda request: HttpResponse())),
    path("", include("tenants.pages.urls")),
]
