"""The forms behind a run's controls. Each hands what was typed to its service."""

from typing import Any

from django import forms

from audit.refusals import Invalid
from checkpoints.control.services.lifting import request_lift
from checkpoints.gate.services.reviews import ask_to_resume
from checkpoints.gate.services.stops import stop_run
from checkpoints.models import Run
from checkpoints.runs.services.notes import add_note, add_references
from checkpoints.runs.services.restrictions import restrict_run
from tenants.access import possible_readers
from tenants.models import Person
from tenants.pages.forms import PageForm, prose_field


class RunForm(PageForm):
    def __init__(self, data: Any, *, run: Run, person: Person, **options: Any) -> None:
        super().__init__(data, **options)
        self.run, self.person = run, person

    def carry_out(self) -> str:
        """Returns what to tell the person."""
        raise NotImplementedError


class StopForm(RunForm):
    reason = prose_field(rows=3, label="Reason")

    def carry_out(self) -> str:
        stop_run(self.run, actor=self.person, **self.cleaned_data)
        return "The run is stopped."


class ResumeForm(RunForm):
    summary = prose_field(rows=3, label="Why it may go on")

    def carry_out(self) -> str:
        _, is_new = ask_to_resume(self.run, actor=self.person, **self.cleaned_data)
        if not is_new:
            raise Invalid.field("summary", "A resume was asked for already, and is in the queue.")
        return "The resume is in the queue for a reviewer to approve."


class NoteForm(RunForm):
    text = prose_field(rows=5, label="Note")
    step = forms.IntegerField(
        label="Checkpoint",
        required=False,
        min_value=1,
        help_text="The number of the step that it is about. Leave it empty for the whole run.",
    )

    def carry_out(self) -> str:
        step, checkpoint = self.cleaned_data["step"], None
        if step and not (checkpoint := self.run.checkpoints.filter(seq=step).first()):
            raise Invalid.field("step", f"The last checkpoint of this run is {self.run.head_seq}.")
        text, checkpoint_id = self.cleaned_data["text"], checkpoint.id if checkpoint else None
        add_note(self.run, actor=self.person, text=text, checkpoint_id=checkpoint_id)
        return "Your note is on the timeline."


class ReferencesForm(RunForm):
    customer = forms.CharField(required=False)
    case = forms.CharField(required=False)

    def carry_out(self) -> str:
        add_references(self.run, actor=self.person, **self.cleaned_data)
        return "The run is filed under it, and a search finds it."


class RestrictForm(RunForm):
    people = forms.MultipleChoiceField(
        label="Colleagues who may see it",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "Choose among the reviewers and auditors listed."},
    )

    def __init__(self, data: Any, *, run: Run, person: Person, **options: Any) -> None:
        super().__init__(data, run=run, person=person, **options)
        others = possible_readers(run.tenant).exclude(id=person.id)
        others = others.exclude(id__in=run.grants.values("user"))
        self.set_choices("people", [(other.username, other.username) for other in others])

    def carry_out(self) -> str:
        restrict_run(self.run, self.cleaned_data["people"], actor=self.person)
        return "Only the people named under Details can see this run and its forks."


class LiftForm(RunForm):
    reason = prose_field(
        rows=3,
        label="Reason",
        help_text="Once it is lifted, this is on the run’s timeline, and so in packs and in the "
        "customer’s access report.",
    )

    def carry_out(self) -> str:
        if request_lift(self.run, actor=self.person, **self.cleaned_data).is_active:
            return "The restriction will be lifted in a moment."
        return "Your request is in the queue of the run’s other reviewers. One must approve it."
