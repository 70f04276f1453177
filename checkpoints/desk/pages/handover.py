"""Hand a review to a colleague, with a note."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from audit.refusals import why_not
from checkpoints.content.editing.draft import touched_fields
from checkpoints.desk.pages.deciding import next_review_url
from checkpoints.desk.pages.queue_filters import QueuePosition, chosen_queue, query_of
from checkpoints.desk.pages.queue_rows import headline
from checkpoints.gate.queries.review import review_lens
from checkpoints.gate.services.assignments import colleagues_for, hand_over, require_may_hand_over
from checkpoints.gate.services.viewing import view_review
from checkpoints.visibility.lookups import find_review
from tenants.access import Right, require
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, sent
from tenants.pages.sent_forms import give_an_address


class HandoverForm(PageForm):
    to = forms.CharField(
        label="Colleague", widget=forms.Select, help_text="Those who can approve this review."
    )
    note = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="It goes on the run’s record, and is shown beside the decision.",
    )


@form_page
def handover_page(request: HttpRequest, review_id: UUID) -> HttpResponse:
    person = signed_in(request)
    review = find_review(person, review_id)
    queue = chosen_queue(request, switch_to(request, review.run.tenant_id))
    require(person, Right.DECIDE, review.run.tenant_id, stream=review.stream)
    typed = request.POST.dict()
    # The review's own form leads here. What was typed there is carried along, for the way back.
    if is_opening := typed.get("do") == "hand_over":
        give_an_address(request)
    form = HandoverForm(None if is_opening else sent(request))
    carried = {name: typed[name] for name in ("reason", "answer") if typed.get(name)}
    form.initial["note"] = carried.get("reason", "")
    if form.is_valid():
        with form.showing_refusals(request):
            onward = next_review_url(request, queue, review)
            handed = hand_over(review, actor=person, **form.cleaned_data)
            messages.success(request, f"You handed the review to {handed.assignee}.")
            return redirect(onward)
    view_review(review, actor=person, did="opened the form to hand over the review of")
    names = [each.username for each in colleagues_for(review, person)]
    form.fields["to"].widget.choices = [("", "Choose…"), *zip(names, names, strict=True)]
    alone = "" if names else "No other reviewer can approve this review."
    context = {
        "review": review,
        "run": review.run,
        "title": headline(review, review_lens(review)),
        "form": form,
        "carried": carried | touched_fields(typed),
        "obstacle": why_not(require_may_hand_over, review, person) or alone,
        "place": QueuePosition(query_of(request, queue)),
    }
    return render(request, "desk/handover.html", context, status=form.http_status)
