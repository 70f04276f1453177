from uuid import UUID

from django import forms
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.access import Right
from tenants.models import Agent
from tenants.pages.admin.forms import Checkboxes, ChecklistForm, Option, done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page, sent
from tenants.services.admin_guards import view_access
from tenants.services.networks import delete_network, find_network, save_network


class NetworkForm(ChecklistForm):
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
    inside = [each.id for each in network.agents.all()] if network else []
    form = NetworkForm(sent(request), {"name": network.name, "agents": inside} if network else None)
    agents = [(agent.id, Option(agent.name)) for agent in tenant.agents.order_by("name")]
    form.set_choices("agents", agents)
    if form.is_valid():
        with form.showing_refusals(request):
            save_network(tenant, network_id, actor=actor, **form.cleaned_data)
            return done(request, "The network is saved.", "admin_networks")
    if network:
        view_access(tenant, f"the network {network.name}", actor=actor)
    context = {"network": network, "form": form}
    return render(request, "admin/network.html", context, status=form.http_status)
