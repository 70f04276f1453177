"""Actions and reviews for lists, whose cost must not grow with the documents that they hold."""

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery, Sum
from django.db.models.functions import Length

from checkpoints.models import Action, Decision, Review
from checkpoints.models.documents import OUTLINED
from checkpoints.web.keyset import weighed
from tenants.access import Caller

_PLAN = "run__encrypted_plan"


def weighed_actions(actions: QuerySet[Action]) -> QuerySet[Action]:
    """For a list with whole documents, in pages that end early."""
    rows = actions.defer("encrypted_other_report", _PLAN)
    return weighed(rows, *(f"encrypted_{name}" for name in OUTLINED))


def weighed_reviews(reviews: QuerySet[Review]) -> QuerySet[Review]:
    unused = ("encrypted_result", "encrypted_other_report", _PLAN)
    rows = reviews.defer(_PLAN, *(f"action__{name}" for name in unused))
    edits = Decision.objects.filter(review=OuterRef("id")).order_by().values("review")
    edited = Subquery(edits.annotate(size=Sum(Length("encrypted_params"))).values("size"))
    params = ("action__encrypted_claimed_params", "action__encrypted_edited_params")
    return weighed(rows, *params, edited)


def brief_reviews(actor: Caller) -> QuerySet[Review]:
    """As `reviews_for`, for a list with a line for each. See `ActionQuerySet.brief`."""
    actions = Action.objects.brief().select_related("run__stream", "run__origin__stream")
    decisions = Decision.objects.defer("encrypted_params").select_related("person")
    reviews = Review.objects.visible_to(actor).defer(_PLAN)
    run = ("run__agent", "run__stream", "run__tenant", "run__origin__stream")
    return reviews.select_related(*run, "asked_by", "assignee", "rollback").prefetch_related(
        Prefetch("action", actions.defer(_PLAN)), Prefetch("decisions", decisions), "routes"
    )
