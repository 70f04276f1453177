from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.access import Right
from tenants.models import Tenant, Tool
from tenants.models.agent import ALL_TOOLS
from tenants.pages.admin.forms import Checkboxes, Option, done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import form_page, sent
from tenants.services.admin_guards import view_access
from tenants.services.agent_setup import delete_role, find_role, save_role

_ALLOWS = {
    Tool.SAVE: "Also lets it start a run with an input.",
    Tool.RESTORE: "Reads its runs, with their states, plans, actions and reviews, and takes a "
    "run’s lease. It can go back to a saved state, and cannot store a new one.",
    Tool.FORK: "A fork never touches the world.",
    Tool.REQUEST_REVIEW: "Also lets it withdraw a review that it asked for.",
    Tool.CLAIM: "A claim takes a lease, so the agent needs checkpoint_restore too.",
    Tool.PLAN: "Needed for a plan that is sent with a checkpoint, too.",
    Tool.RETRY: "Up to three times for each run.",
}


class AgentRoleForm(EditingForm):
    what = "role"
    name = forms.CharField()
    tools = Checkboxes(
        Tool, [(tool, Option(tool.label, f"{tool}. {_ALLOWS[tool]}")) for tool in Tool]
    )


@require_safe
def agent_roles_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    view_access(tenant, "the list of agent roles", actor=signed_in(request))
    roles = tenant.agent_roles.exclude(name=ALL_TOOLS).annotate(holders=Count("agents"))
    context = {
        "agent_roles": roles.order_by("name"),
        "all_tools": Tool.values,
        "with_all_tools": tenant.agents.filter(role__name=ALL_TOOLS).count(),
    }
    return render(request, "admin/agent_roles.html", context)


@form_page
def agent_role_page(request: HttpRequest, role_id: int | None = None) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    role = None if role_id is None else find_role(tenant, role_id)
    if role and request.POST.get("do") == "delete":
        delete_role(tenant, role.id, actor=actor)
        return done(request, "The role is deleted.", "admin_agent_roles")
    form = AgentRoleForm(sent(request), lambda: _stored(tenant, role_id), tenant)
    if form.is_valid():
        with form.showing_refusals(request):
            form.if_unchanged(save_role)(tenant, role_id, actor=actor, **form.cleaned_data)
            return done(request, "The role is saved.", "admin_agent_roles")
    if role:
        view_access(tenant, f"the agent role {role.name}", actor=actor)
    context = {"role": role, "form": form, "holders": role and role.agents.order_by("name")}
    return render(request, "admin/agent_role.html", context, status=form.http_status)


def _stored(tenant: Tenant, role_id: int | None) -> Stored:
    if role_id is None:
        return {}
    role = find_role(tenant, role_id)
    return {"name": role.name, "tools": {tool: f"“{Tool(tool).label}”" for tool in role.tools}}
