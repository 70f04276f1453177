"""What a person can do to a run, and why not. The reasons come from the services' own checks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from audit.refusals import why_not
from checkpoints.control.pages import run_forms
from checkpoints.control.services.finish import require_failed
from checkpoints.control.services.lifting import require_liftable
from checkpoints.control.services.resume import awaits_resume_review
from checkpoints.gate.services.reviews import require_stopped
from checkpoints.gate.services.stops import require_stoppable
from checkpoints.models import Run
from checkpoints.runs.services.guards import require_running
from checkpoints.runs.services.viewing import view_run
from checkpoints.web.pages.opening import open_run
from tenants.access import Right, may, require
from tenants.models import Person
from tenants.pages.forms import form_page, redirect_saying, sent


def _already_stopped(run: Run) -> str:
    return "The run is stopped already." if run.status == Run.Status.STOPPED else ""


def _already_asked(run: Run) -> str:
    return "One is in the queue already." if awaits_resume_review(run) else ""


def _already_left(run: Run) -> str:
    return "It was left failed already." if run.failure_dismissed else ""


def _already_ready(run: Run) -> str:
    if awaits_resume_review(run):
        return "The run waits for a person to approve its resume."
    return "The run is ready already." if run.ready else ""


@dataclass(frozen=True)
class Control:
    words: str
    symbol: str
    right: Right
    form: type[run_forms.RunForm] = run_forms.RunForm
    effect: str = ""
    # The check that the control's service makes.
    check: Callable[[Run], None] = lambda _: None
    # Why the control is not offered, where its service would accept it to no purpose.
    needless: Callable[[Run], str] = lambda _: ""
    tone: str = ""

    def obstacle(self, run: Run) -> str:
        return why_not(self.check, run) or self.needless(run)


# These have no form here. The queue's page of a stalled run decides them, beside the evidence.
MARK_READY = Control(
    "Mark ready", "play", Right.DECIDE, check=require_running, needless=_already_ready
)
_FOR_A_STALLED_RUN = (
    Control("Retry", "retry", Right.RETRY, check=require_failed),
    Control("Leave failed", "minus", Right.DECIDE, check=require_failed, needless=_already_left),
    MARK_READY,
)
CONTROLS = {
    "stop": Control(
        "Stop the run",
        "stop",
        Right.STOP,
        run_forms.StopForm,
        "The agent is locked out of this run at once, until a reviewer approves a resume. Pending "
        "reviews and approvals that were not picked up become void. What was done stays done. "
        "A stop binds this one run: to stop the agent, suspend it.",
        require_stoppable,
        _already_stopped,
        "danger",
    ),
    "resume": Control(
        "Ask for a resume",
        "play",
        Right.ASK,
        run_forms.ResumeForm,
        "This puts a review in the queue. Once it is approved, the run goes on where it is.",
        require_stopped,
        _already_asked,
    ),
    "note": Control(
        "Add a note",
        "message",
        Right.ANNOTATE,
        run_forms.NoteForm,
        "A note goes on the record with your name, and cannot be edited. The agent never sees it.",
    ),
    "references": Control(
        "Add a customer or case",
        "plus",
        Right.ANNOTATE,
        run_forms.ReferencesForm,
        "The run then shows in that customer's or case's history. What it is filed under now "
        "stays, and a reference cannot be taken off again.",
    ),
    "restrict": Control(
        "Restrict",
        "lock",
        Right.RESTRICT,
        run_forms.RestrictForm,
        "Only you and the colleagues whom you name will see this run and its forks. To everyone "
        "else they vanish from the queue, searches, counts and the log. It takes two reviewers "
        "among you to lift that again.",
    ),
    "lift": Control(
        "Lift the restriction",
        "eye",
        Right.RESTRICT,
        run_forms.LiftForm,
        "Every reviewer and auditor will see this run, the run it stems from and their forks, with "
        "all their past. They will be in searches, packs and the customer’s access report. Unless "
        "four eyes is off, another reviewer who can see the run must approve first.",
        require_liftable,
    ),
}
_GRANT = replace(
    CONTROLS["restrict"],
    words="Grant access",
    symbol="key",
    effect="Those whom you name will see this restricted run and its forks. This cannot be undone.",
)


class Offer(NamedTuple):
    control: Control
    url: str
    why_not: str


def offers_for(run: Run, person: Person) -> list[Offer]:
    page = reverse("stalled_run", args=[run.id])
    stalled = [Offer(each, page, _why_not(each, run, person)) for each in _FOR_A_STALLED_RUN]
    names = [name for name in CONTROLS if name != "lift" or run.restricted]
    return [*(_offer(name, run, person) for name in names), *stalled]


def _offer(name: str, run: Run, person: Person) -> Offer:
    control = _GRANT if name == "restrict" and run.restricted else CONTROLS[name]
    return Offer(control, reverse(f"run_{name}", args=[run.id]), _why_not(control, run, person))


def _why_not(control: Control, run: Run, person: Person) -> str:
    allowed = may(person, control.right, run.tenant_id)
    return control.obstacle(run) if allowed else control.right.why_not


@form_page
def control_page(request: HttpRequest, run_id: UUID, name: str) -> HttpResponse:
    person, run = open_run(request, run_id)
    offer = _offer(name, run, person)
    require(person, offer.control.right, run.tenant_id, stream=run.stream)
    form = offer.control.form(
        sent(request), run=run, person=person, initial={"step": request.GET.get("step")}
    )
    if form.is_valid():
        with form.showing_refusals(request):
            return redirect_saying(request, form.carry_out(), run)
    view_run(run, actor=person, did=f"opened the form “{offer.control.words}”")
    context = {"run": run, "name": name, "offer": offer, "form": form}
    return render(request, "control/control.html", context, status=form.http_status)
