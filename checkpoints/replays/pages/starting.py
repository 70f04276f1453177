"""Start a replay: the preview of a selection or of one decision, and then the key, once."""

import shlex
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.replays.pages.preview import Preview, preview_of
from checkpoints.replays.services import starting
from checkpoints.search.pages.selecting import open_selection, preview_context
from checkpoints.search.queries.selections import Selection
from checkpoints.visibility.lookups import find_action
from tenants.models import Agent, Person
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, sent
from tenants.pages.sent_forms import show_once

_TARGET, _VERSION = "my_agent:graph", "v2"


class StartForm(PageForm):
    step = forms.ChoiceField(
        label="Start before the step",
        required=False,
        help_text="Choose the step that decides. Earlier steps keep the results of that day, "
        "and a chat always starts after the user’s last message.",
    )
    every_turn = forms.BooleanField(
        label="Also replay where the agent asked for no action",
        required=False,
        help_text="That makes more cases, and shows where the new version would add one.",
    )
    reason = prose_field()

    def __init__(self, typed: Any, preview: Preview, *, has_whole_runs: bool) -> None:
        super().__init__(typed, initial={"step": preview.likely_step})
        steps = ((each, each) for each in preview.steps)
        self.set_choices("step", [("", "From the run’s start"), *steps])
        if not preview.steps:
            del self.fields["step"]
        if not has_whole_runs:
            del self.fields["every_turn"]


@form_page
def selection_page(request: HttpRequest, selection_id: UUID) -> HttpResponse:
    person, selection = open_selection(request, selection_id, "replay")
    return _preview_or_start(request, person, selection)


@form_page
def action_page(request: HttpRequest, action_id: UUID) -> HttpResponse:
    person = signed_in(request)
    action = find_action(person, action_id)
    tenant = switch_to(request, action.tenant_id)
    selection = starting.select_actions(tenant, person, [action.id])
    return _preview_or_start(request, person, selection, action=action)


def _preview_or_start(
    request: HttpRequest, person: Person, whole: Selection, **context: Any
) -> HttpResponse:
    starting.require_may_start(whole.tenant, person)
    sources = starting.sources_of(whole, person)
    runs = dict(sources.order_by().values_list("agent").annotate(Count("id")))
    agents = starting.agents_of(whole, person)
    agent = _chosen(agents, request.GET.get("agent"))
    own = set((sources.filter(agent=agent) if agent else sources).values_list("id", flat=True))
    matches = [each for each in whole.matches if each.run_id in own]
    selection = Selection(whole.tenant, whole.scope, matches)
    preview = preview_of(selection, person) if agent else Preview()
    has_whole_runs = any(not each.action_id for each in matches)
    form = StartForm(sent(request), preview, has_whole_runs=has_whole_runs)
    if agent and form.is_valid():
        with form.showing_refusals(request):
            started = starting.request_replay(selection, actor=person, **form.cleaned_data)
            return _show_key(request, started)
    context |= preview_context(request, selection)
    context |= {
        "preview": preview,
        "form": form,
        "agent": agent,
        "agents": [(each, runs[each.id]) for each in agents],
        "actions": 0 if has_whole_runs else len(matches),
        "forks": len(whole.run_ids) - sum(runs.values()),
    }
    return render(request, "replays/start.html", context, status=form.http_status)


def _chosen(agents: Sequence[Agent], asked: str | None) -> Agent | None:
    return next((each for each in agents if len(agents) == 1 or str(each.id) == asked), None)


def _show_key(request: HttpRequest, started: starting.StartedReplay) -> HttpResponse:
    lines = [
        f"export WAYPOST_URL={shlex.quote(settings.WAYPOST_URL)}",
        f"export WAYPOST_REPLAY_KEY={started.key}",
        f"waypost-replay {_TARGET} --version {_VERSION}",
    ]
    context = {"replay": started.replay, "key": started.key, "command": "\n".join(lines)}
    context |= {"target": _TARGET, "version": _VERSION}
    return show_once(request, "replays/key.html", context)
