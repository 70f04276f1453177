from typing import Annotated, Any, NotRequired, TypedDict, Unpack
from uuid import UUID

from audit.refusals import NotFound
from checkpoints import models
from checkpoints.content.parsing.values import Raw
from checkpoints.gate.api.presenters import ReviewData, ReviewWithPastData, with_past
from checkpoints.gate.queries.listing import weighed_reviews
from checkpoints.gate.services.assignments import assign_review, hand_over
from checkpoints.gate.services.decisions import decide
from checkpoints.gate.services.reviews import ask_to_resume, withdraw_review
from checkpoints.gate.services.viewing import view_review
from checkpoints.runs.services.viewing import reveal
from checkpoints.visibility.lookups import find_review, find_run, reviews_for
from checkpoints.visibility.read_log import log_listing, log_poll
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, OneOf
from tenants.access import Right, require_somewhere


class AskBody(TypedDict):
    summary: str
    question: NotRequired[str]
    key: NotRequired[str]
    lease: NotRequired[str]


class ResumeReviews(Endpoint):
    @route(body="Ask", answers=dict.fromkeys((200, 201), ReviewData))
    def post(self, run_id: UUID, **body: Unpack[AskBody]) -> Answer:
        """Ask a person whether the run may go on

        200 gives a review that was asked for before.
        """
        review, is_new = ask_to_resume(find_run(self.actor, run_id), actor=self.actor, **body)
        return Answer(review, 201 if is_new else 200)


class ReviewFilters(TypedDict, total=False):
    status: Annotated[str, OneOf(models.Review.Status.values)]
    kind: Annotated[str, OneOf(models.Review.Kind.values)]
    run_id: UUID


class Reviews(Endpoint):
    @route(answers={200: list[ReviewData]})
    def get(self, **filters: Unpack[ReviewFilters]) -> Answer:
        """List reviews, newest first"""
        require_somewhere(self.actor, Right.READ)
        reviews = reviews_for(self.actor).filter(**filters)
        page = self.paged(weighed_reviews(reviews), "-created_at")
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
    @route(answers={200: Any})
    def get(self, review_id: UUID, *, reason: str = "Asked the API for the exact bytes") -> Answer:
        """Reveal the parameters that are under review

        It takes the right to reveal, and is logged with `reason`. Afterwards you can approve
        parameters that masking hides.
        """
        review = find_review(self.actor, review_id)
        reveal(review.run, "a review", actor=self.actor, subject=review.id, reason=reason)
        if review.action is None:
            raise NotFound("action under review")
        return Answer(Raw(review.action.params))


class DecideBody(TypedDict):
    digest: Annotated[str, "The digest of the review as you saw it"]
    decision: Annotated[str, OneOf(models.Decision.Kind.values)]
    reason: NotRequired[str]
    params: NotRequired[Annotated[Json, "For an edit"]]
    answer: NotRequired[Annotated[str, "For a response"]]


class Decisions(Endpoint):
    @route(body="Decide", answers={201: ReviewData})
    def post(self, review_id: UUID, **body: Unpack[DecideBody]) -> Answer:
        """Approve, edit, reject or respond"""
        return Answer(decide(find_review(self.actor, review_id), actor=self.actor, **body), 201)


class Withdrawal(Endpoint):
    @route(answers={200: ReviewData})
    def post(self, review_id: UUID) -> Answer:
        """Withdraw a review that you asked for"""
        return Answer(withdraw_review(find_review(self.actor, review_id), actor=self.actor))


class Assignment(Endpoint):
    @route(answers={200: ReviewData})
    def post(self, review_id: UUID) -> Answer:
        """Take a review, from a colleague too"""
        return self._assign(review_id, take=True)

    @route(answers={200: ReviewData})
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


class Handover(Endpoint):
    @route(body="HandOver", answers={200: ReviewData})
    def post(
        self, review_id: UUID, *, to: Annotated[str, "The colleague's username"], note: str = ""
    ) -> Answer:
        """Hand a review to a colleague who could approve it"""
        review = find_review(self.actor, review_id)
        return Answer(hand_over(review, actor=self.actor, to=to, note=note))
