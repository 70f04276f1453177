from uuid import UUID

from django import forms
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.access import Right
from tenants.models import Agent, Tenant
from tenants.pages.admin.forms import Checkboxes, Option, done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import form_page, sent
from tenants.services.admin_guards import view_access
from tenants.services.networks import delete_network, find_network, save_network


class NetworkForm(EditingForm):
    what = "network"
    name = forms.CharField()
    agents = Checkboxes(UUID)


@require_safe
def networks_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    view_access(tenant, "the list of networks", actor=signed_in(request))
    agents = Prefetch("agents", Agent.objects.order_by("name"))
    networks = tenant.networks.prefetch_related(agents).order_by("name")
    return render(request, "admin/networks.html", {"networks": networks})


@form_page
def network_page(request: HttpRequest, network_id: UUID | None = None) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    network = find_network(tenant, network_id) if network_id else None
    if network and request.POST.get("do") == "delete":
        delete_network(tenant, network.id, actor=actor)
        return done(request, "The network is deleted.", "admin_networks")
    form = NetworkForm(sent(request), lambda: _stored(tenant, network_id), tenant)
    agents = [(agent.id, Option(agent.name)) for agent in tenant.agents.order_by("name")]
    form.set_choices("agents", agents)
    if form.is_valid():
        with form.showing_refusals(request):
            form.if_unchanged(save_network)(tenant, network_id, actor=actor, **form.cleaned_data)
            return done(request, "The network is saved.", "admin_networks")
    if network:
        view_access(tenant, f"the network {network.name}", actor=actor)
    context = {"network": network, "form": form}
    return render(request, "admin/network.html", context, status=form.http_status)


def _stored(tenant: Tenant, network_id: UUID | None) -> Stored:
    if network_id is None:
        return {}
    network = find_network(tenant, network_id)
    return {"name": network.name, "agents": dict(network.agents.values_list("id", "name"))}
