"""Start a replay: the preview of a selection or of one decision, and then the key, once."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checkpoints.content.masking.masker import Masker
from checkpoints.models import Action, Checkpoint, ReplayCase, Run
from checkpoints.replays.queries.planning import plan_cases
from checkpoints.replays.services import starting
from checkpoints.search.pages.selecting import open_selection, preview_context
from checkpoints.search.queries.selections import Selection
from checkpoints.visibility.lookups import find_action
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing
from tenants.models import Agent, Person
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, sent

# Counting cases reads each run's conversation, so a larger selection is told only a bound.
MOST_PLANNED = 200
_MOST_STEPS = 100
_TARGET, _VERSION = "my_agent:graph", "v2"


class StartForm(PageForm):
    step = forms.ChoiceField(
        label="Start before the step",
        required=False,
        help_text="Earlier steps keep the results of that day. A chat always starts after the "
        "user’s last message.",
    )
    every_turn = forms.BooleanField(
        label="Also replay where the agent asked for no action",
        required=False,
        help_text="That makes more cases, and shows where the new version would add one.",
    )
    reason = prose_field()

    def __init__(self, typed: Any, steps: Sequence[str], *, has_whole_runs: bool) -> None:
        super().__init__(typed)
        self.set_choices("step", [("", "From the run’s input"), *((it, it) for it in steps)])
        if not steps:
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
    steps, planned = _plan(selection, person) if agent else ([], {})
    has_whole_runs = any(not each.action_id for each in matches)
    form = StartForm(sent(request), steps, has_whole_runs=has_whole_runs)
    if agent and form.is_valid():
        with form.showing_refusals(request):
            started = starting.request_replay(selection, actor=person, **form.cleaned_data)
            return _show_key(request, started)
    context |= preview_context(request, selection) | planned
    context |= {
        "form": form,
        "agent": agent,
        "agents": [(each, runs[each.id]) for each in agents],
        "actions": 0 if has_whole_runs else len(matches),
        "forks": len(whole.run_ids) - sum(runs.values()),
    }
    return render(request, "replays/start.html", context, status=form.http_status)


def _chosen(agents: Sequence[Agent], asked: str | None) -> Agent | None:
    return next((each for each in agents if len(agents) == 1 or str(each.id) == asked), None)


def _plan(selection: Selection, person: Person) -> tuple[list[str], dict[str, Any]]:
    """The steps to offer, and what the preview says of the cases."""
    selected = starting.actions_by_run(selection)
    runs = list(starting.sources_of(selection, person).select_related("stream")[:MOST_PLANNED])
    cases = {run: plan_cases(run, selected.get(run.id, ())) for run in runs}
    log_listing(runs, "the cases that a replay would have", actor=person)
    starts = [(run, case.start) for run, planned in cases.items() for case in planned]
    steps = _steps_of({run for run, start in starts if start.kind != ReplayCase.Kind.TURN})
    if len(selection.run_ids) > len(runs):
        others = Action.objects.filter(run__in=selection.run_ids - selected.keys())
        return steps, {"most_cases": others.count() + sum(map(len, selected.values()))}
    # Whether any other case can run depends on the step, which is yet to be chosen.
    reasons = Counter(start.why_not for _, start in starts if start.kind == ReplayCase.Kind.TURN)
    return steps, {
        "cases": len(starts),
        "cannot_run": [(why, number) for why, number in reasons.items() if why],
    }


def _steps_of(runs: set[Run]) -> list[str]:
    """In the order in which the runs took them. A name that masking would change is left out."""
    saved = Checkpoint.objects.filter(run__in=runs, kind=Checkpoint.Kind.SAVED, namespace="")
    labels = saved.filter(seq__gt=1).exclude(label="").values_list("label")
    firsts = labels.annotate(first=Min("seq")).order_by("first")[:_MOST_STEPS]
    masker = Masker(known=secrets_of(*runs))
    return [label for label, _ in firsts if masker.mask_text(label) == label]


def _show_key(request: HttpRequest, started: starting.StartedReplay) -> HttpResponse:
    """It answers the POST itself, since a redirect would mean storing the key somewhere."""
    lines = [
        f"export WAYPOST_URL={shlex.quote(settings.WAYPOST_URL)}",
        f"export WAYPOST_REPLAY_KEY={started.key}",
        f"waypost-replay {_TARGET} --version {_VERSION}",
    ]
    context = {"replay": started.replay, "key": started.key, "command": "\n".join(lines)}
    return render(request, "replays/key.html", context | {"target": _TARGET, "version": _VERSION})
