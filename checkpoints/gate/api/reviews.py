from typing import Any
from uuid import UUID

from audit.refusals import NotFound
from checkpoints import models
from checkpoints.content.parsing.values import Raw
from checkpoints.gate.api.presenters import ReviewData, ReviewWithPastData, with_past
from checkpoints.gate.services.decisions import decide
from checkpoints.gate.services.reviews import ask_to_resume, assign_review, withdraw_review
from checkpoints.gate.services.viewing import view_review
from checkpoints.runs.services.viewing import reveal
from checkpoints.visibility.lookups import find_review, find_run, reviews_for
from checkpoints.visibility.read_log import log_listing, log_poll
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Choice, Id, Json, Text, shape
from checkpoints.web.api.paging import DEFAULT_LIMIT, list_filters, paged
from tenants.access import Right, require_somewhere

THE_REVIEW = {200: ReviewData}


class ResumeReviews(Endpoint):
    @route(
        body=shape("Ask", "summary", summary=Text(), question=Text(), key=Text(), lease=Text()),
        answers=dict.fromkeys((200, 201), ReviewData),
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Ask a person whether the run may go on

        200 gives a review that was asked for before.
        """
        review, is_new = ask_to_resume(find_run(self.actor, run_id), actor=self.actor, **body)
        return Answer(review, 201 if is_new else 200)


class Reviews(Endpoint):
    @route(
        filters=list_filters(
            "ReviewFilters",
            status=Choice(models.Review.Status.values),
            kind=Choice(models.Review.Kind.values),
            run_id=Id(),
        ),
        answers={200: list[ReviewData]},
    )
    def get(self, limit: int = DEFAULT_LIMIT, cursor: str = "", **filters: Any) -> Answer:
        """List reviews, newest first"""
        require_somewhere(self.actor, Right.READ)
        reviews = reviews_for(self.actor).filter(**filters)
        page = paged(self.request, reviews, "-created_at", limit, cursor)
        is_poll = filters.get("status") == models.Review.Status.PENDING
        log = log_poll if is_poll else log_listing
        log(page.rows, "a list of reviews", actor=self.actor)
        return Answer(page)


class Review(Endpoint):
    @route(answers={200: ReviewWithPastData})
    def get(self, review_id: UUID) -> Answer:
        """Read a review, with what came before its action"""
        review = find_review(self.actor, review_id)
        view_review(review, actor=self.actor)
        return Answer(with_past(review, self.actor))


class Params(Endpoint):
    @route(filters=shape("ParamsFilters", reason=Text()), answers={200: Any})
    def get(self, review_id: UUID, reason: str = "Asked the API for the exact bytes") -> Answer:
        """Reveal the parameters that are under review

        It takes the right to reveal, and is logged with `reason`. Afterwards you can approve
        parameters that masking hides.
        """
        review = find_review(self.actor, review_id)
        reveal(review.run, "a review", actor=self.actor, subject=review.id, reason=reason)
        if review.action is None:
            raise NotFound("action under review")
        return Answer(Raw(review.action.params))


class Decisions(Endpoint):
    @route(
        body=shape(
            "Decide",
            "digest",
            "decision",
            digest=Text(help_text="The digest of the review as you saw it"),
            decision=Choice(models.Decision.Kind.values),
            reason=Text(),
            params=Json(help_text="For an edit"),
            answer=Text(help_text="For a response"),
        ),
        answers={201: ReviewData},
    )
    def post(self, review_id: UUID, **body: Any) -> Answer:
        """Approve, edit, reject or respond"""
        return Answer(decide(find_review(self.actor, review_id), actor=self.actor, **body), 201)


class Withdrawal(Endpoint):
    @route(answers=THE_REVIEW)
    def post(self, review_id: UUID) -> Answer:
        """Withdraw a review that you asked for"""
        return Answer(withdraw_review(find_review(self.actor, review_id), actor=self.actor))


class Assignment(Endpoint):
    @route(answers=THE_REVIEW)
    def post(self, review_id: UUID) -> Answer:
        """Take a review, from a colleague too"""
        return self._assign(review_id, take=True)

    @route(answers=THE_REVIEW)
    def delete(self, review_id: UUID) -> Answer:
        """Put your review back in the queue"""
        return self._assign(review_id, take=False)

    def _assign(self, review_id: UUID, *, take: bool) -> Answer:
        before = find_review(self.actor, review_id)
        review = assign_review(before, actor=self.actor, take=take)
        # With nothing to change, nothing was logged, but the answer shows the review.
        if review.assignee_id == before.assignee_id:
            view_review(review, actor=self.actor)
        return Answer(review)
