"""The admin's pages for teams: their members, and the groups that fill them."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import why_not
from checkpoints.administration.services.teams import change_team, delete_team, require_unused
from checkpoints.gate.services.shortages import note_shortages
from checkpoints.policy.services.teams import rules_in_force_by_team
from tenants.access import Right, people_with
from tenants.models import Person, Role, Team, Tenant
from tenants.pages.admin.forms import Checkboxes, Option, done, sent_by_button
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, sent
from tenants.queries.groups import teams_filled_by
from tenants.queries.teams import find_team
from tenants.services.admin_guards import view_access
from tenants.services.group_mappings import map_group_to_team, unmap_group
from tenants.services.teams import create_team


class NewTeamForm(PageForm):
    name = forms.CharField()
    members = Checkboxes(UUID)


class TeamForm(EditingForm, NewTeamForm):
    what = "team"


class MapForm(PageForm):
    group = forms.CharField(
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
        help_text="Exactly as the provider sends it. It never adds you, and it gives no role.",
    )


class UnmapForm(PageForm):
    mapping = forms.UUIDField()


@require_safe
def teams_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    view_access(tenant, "the list of teams", actor=signed_in(request))
    note_shortages(tenant)
    short = list(tenant.shortages.values_list("team", flat=True))
    rules, reviewers = rules_in_force_by_team(tenant), set(people_with(tenant, Role.REVIEWER))
    teams = tenant.teams.prefetch_related("group__user_set", "group_mappings")
    context = {
        "rows": [
            (team, sorted(team.group.user_set.all(), key=str), rules.get(team.name, []))
            for team in teams
        ],
        "reviewers": reviewers,
        "short": short,
    }
    return render(request, "administration/teams.html", context)


@form_page
def new_team_page(request: HttpRequest) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    form = NewTeamForm(sent(request))
    form.set_choices("members", _member_options(tenant))
    if form.is_valid():
        with form.showing_refusals(request):
            typed = form.cleaned_data
            create_team(tenant, typed["name"], actor=actor, members=typed["members"])
            return done(request, "The team is made. A rule can now name it.", "admin_teams")
    view_access(tenant, "the list of people", actor=actor)
    return render(request, "administration/team.html", {"form": form}, status=form.http_status)


@form_page
def team_page(request: HttpRequest, team_id: UUID) -> HttpResponse:
    tenant, actor = current_tenant(request, Right.ADMINISTER), signed_in(request)
    team = find_team(tenant, team_id)
    saving, deleting, mapping, unmapping = sent_by_button(request, "save", "delete", "map", "unmap")
    form = TeamForm(saving, lambda: _stored(tenant, team_id), tenant)
    form.set_choices("members", _member_options(tenant, team))
    delete_form, map_form, unmap_form = PageForm(deleting), MapForm(mapping), UnmapForm(unmapping)
    if form.is_valid():
        with form.showing_refusals(request):
            form.if_unchanged(change_team)(team, actor=actor, **form.cleaned_data)
            return done(request, "The team is saved.", "admin_teams")
    if delete_form.is_valid():
        with delete_form.showing_refusals(request):
            delete_team(team, actor=actor)
            return done(request, "The team is deleted.", "admin_teams")
    if map_form.is_valid():
        with map_form.showing_refusals(request):
            map_group_to_team(team, map_form.cleaned_data["group"], actor=actor)
            said = "The group is mapped. Its members join the team at their next sign-in."
            return done(request, said, "admin_team", team.id)
    if unmap_form.is_valid():
        with unmap_form.showing_refusals(request):
            unmap_group(tenant, unmap_form.cleaned_data["mapping"], actor=actor)
            said = "The mapping is removed. Those whom it added leave at their next sign-in."
            return done(request, said, "admin_team", team.id)
    view_access(tenant, f"the team {team.name}", actor=actor)
    context = {
        "team": team,
        "form": form,
        "delete_form": delete_form,
        "map_form": map_form,
        "unmap_form": unmap_form,
        "in_use": why_not(require_unused, team),
        "mappings": team.group_mappings.select_related("added_by").order_by("group"),
    }
    status = max(each.http_status for each in (form, delete_form, map_form, unmap_form))
    return render(request, "administration/team.html", context, status=status)


def _stored(tenant: Tenant, team_id: UUID) -> Stored:
    team = find_team(tenant, team_id)
    return {"name": team.name, "members": dict(team.members.values_list("id", "username"))}


def _member_options(tenant: Tenant, team: Team | None = None) -> list[tuple[UUID, Option]]:
    """Reviewers first, since nobody else can decide."""
    reviewers = set(people_with(tenant, Role.REVIEWER))
    is_mapped = team is not None and team.group_mappings.exists()

    def option(person: Person) -> Option:
        returns = is_mapped and team in teams_filled_by(person, tenant, person.provider_groups)
        return Option(
            person.username,
            "" if person in reviewers else "Not a reviewer, so decides nothing.",
            "In a mapped group: unticked, they return at their next sign-in." if returns else "",
        )

    people = Person.objects.filter(tenantgrant__content_object=tenant).distinct()
    ordered = sorted(people, key=lambda each: (each not in reviewers, each.username.casefold()))
    return [(person.id, option(person)) for person in ordered]
