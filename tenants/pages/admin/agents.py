from uuid import UUID

from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.access import Right, possible_readers
from tenants.models import Agent, AgentKey, Tenant, Tool
from tenants.models.agent import ALL_TOOLS
from tenants.pages.admin.forms import Checkboxes, Option, done, sent_by_button
from tenants.pages.admin.keys import KeyForm, show_key
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, sent
from tenants.queries.holdings import agents_in
from tenants.services.admin_guards import view_access
from tenants.services.agent_setup import add_agent, agent_by_id, assign_role, restrict_agent
from tenants.services.agents import set_suspended
from tenants.services.keys import add_key

_ENDED_KEYS_SHOWN = 10


def _role_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label="Role", coerce=int, empty_value=None, required=False)


def _role_choices(tenant: Tenant) -> list[tuple[object, str]]:
    roles = tenant.agent_roles.exclude(name=ALL_TOOLS).order_by("name")
    return [("", ALL_TOOLS), *roles.values_list("id", "name")]


class NewAgentForm(KeyForm):
    agent = forms.CharField(label="Name", help_text="Runs and the log name the agent by it.")
    role_id = _role_field()
    field_order = ["agent", "role_id"]

    def __init__(self, tenant: Tenant, typed: QueryDict | None) -> None:
        super().__init__(typed)
        self.set_choices("role_id", _role_choices(tenant))


class RoleForm(EditingForm):
    what = "agent’s role"
    role_id = _role_field()

    def __init__(self, agent: Agent, typed: QueryDict | None) -> None:
        def stored() -> Stored:
            role = agent_by_id(agent.tenant, agent.id).role
            return {"role_id": {"" if role.name == ALL_TOOLS else role.id: role.name}}

        super().__init__(typed, stored, agent.tenant)
        self.set_choices("role_id", _role_choices(agent.tenant))


class RestrictForm(EditingForm):
    what = "people who see its runs"
    people = Checkboxes(UUID, label="Restrict all its new runs to")

    def __init__(self, agent: Agent, typed: QueryDict | None) -> None:
        def stored() -> Stored:
            return {"people": dict(agent.restricts_to.values_list("id", "username"))}

        super().__init__(typed, stored, agent.tenant)
        readers = [(each.id, Option(each.username)) for each in possible_readers(agent.tenant)]
        self.set_choices("people", readers)


class SuspensionForm(PageForm):
    reason = forms.CharField()


@require_safe
def agents_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    view_access(tenant, "the list of agents", actor=signed_in(request))
    keys = AgentKey.objects.working().filter(agent__tenant=tenant)
    counts = dict(keys.values_list("agent").annotate(Count("id")))
    rows = [(agent, counts.get(agent.id, 0)) for agent in agents_in(tenant)]
    return render(request, "admin/agents.html", {"rows": rows})


@form_page
def new_agent_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    form = NewAgentForm(tenant, sent(request))
    if form.is_valid():
        typed = form.cleaned_data
        with form.showing_refusals(request):
            agent, key = add_agent(tenant, typed.pop("agent"), actor=signed_in(request), **typed)
            return show_key(request, agent, key, typed["user_id"])
    return render(request, "admin/new_agent.html", {"form": form}, status=form.http_status)


@form_page
def agent_page(request: HttpRequest, agent_id: UUID) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    agent = agent_by_id(tenant, agent_id)
    key, role, restrict, suspend, lift = sent_by_button(
        request, "key", "role", "restrict", "suspend", "lift"
    )
    page_forms = {
        "key_form": KeyForm(key),
        "role_form": RoleForm(agent, role),
        "restrict_form": RestrictForm(agent, restrict),
        "suspension_form": SuspensionForm(suspend or lift),
    }
    for form in page_forms.values():
        if form.is_valid():
            with form.showing_refusals(request):
                return _act(request, agent, form)
    view_access(tenant, f"the setup of the agent {agent.name}", actor=signed_in(request))
    keys = agent.keys.filter(for_replay=False).order_by("-created_at")
    context = {
        **page_forms,
        "agent": agent,
        "tools": [(tool, tool in agent.role.tools) for tool in Tool],
        "keys": [*keys.working(), *keys.exclude(id__in=keys.working())[:_ENDED_KEYS_SHOWN]],
        "networks": agent.networks.order_by("name"),
    }
    status = max(form.http_status for form in page_forms.values())
    return render(request, "admin/agent.html", context, status=status)


def _act(request: HttpRequest, agent: Agent, form: PageForm) -> HttpResponse:
    actor, typed = signed_in(request), form.cleaned_data
    match request.POST["do"]:
        case "key":
            return show_key(request, agent, add_key(agent, actor=actor, **typed), typed["user_id"])
        case "role" if isinstance(form, RoleForm):
            form.if_unchanged(assign_role)(agent, typed["role_id"], actor=actor)
            message = "The agent’s role is saved."
        case "restrict" if isinstance(form, RestrictForm):
            form.if_unchanged(restrict_agent)(agent, typed["people"], actor=actor)
            message = f"The agent’s new runs are {'' if typed['people'] else 'not '}restricted."
        case button:
            set_suspended(agent.tenant, agent.name, button == "suspend", actor=actor, **typed)
            message = f"The agent is {'' if button == 'suspend' else 'no longer '}suspended."
    return done(request, message, "admin_agent", agent.id)
