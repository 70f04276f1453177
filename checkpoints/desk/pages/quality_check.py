"""The quality check on the page of an action that was drawn for one."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from checkpoints.desk.pages.queue_filters import items_after, query_of
from checkpoints.desk.queries import Kind, Queue
from checkpoints.gate.services.quality_checks import mark_action
from checkpoints.models import Action
from tenants.pages.forms import PageForm, prose_field, redirect_saying


class MarkForm(PageForm):
    mark = forms.ChoiceField(choices=[("pass", "Pass"), ("fail", "Fail")], widget=forms.HiddenInput)
    marks_seen = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    reason = prose_field()

    def clean_marks_seen(self) -> int:
        return self.cleaned_data["marks_seen"] or 0


def check_facts(action: Action) -> dict[str, Any]:
    draw = action.run.draws.filter(id=action.id, drawn=True).first()
    return {"draw": draw, "marks": list(draw.marks.select_related("person")) if draw else []}


def mark_and_go_on(
    request: HttpRequest, queue: Queue, action: Action, mark: str, marks_seen: int, reason: str
) -> HttpResponse:
    """Lead to the next action that awaits a check, or else to the queue."""
    onward = [each for each in items_after(queue, action.id) if each.kind == Kind.CHECKS]
    mark_action(
        action, actor=queue.person, passed=mark == "pass", reason=reason, marks_seen=marks_seen
    )
    address = reverse("action", args=[onward[0].id]) if onward else reverse("queue")
    said = f"You marked the action as {mark}ed. That is on its record."
    return redirect_saying(request, said, address + query_of(request, queue))
