from checkpoints.gate.api import actions, reviews, stops
from checkpoints.web.api.routing import api_paths

urlpatterns = api_paths(
    {
        "runs/<id:run_id>/actions": actions.Actions,
        "runs/<id:run_id>/reviews": reviews.ResumeReviews,
        "runs/<id:run_id>/stop": stops.Stop,
        "actions/<id:action_id>": actions.Action,
        "actions/<id:action_id>/result": actions.Result,
        "actions/<id:action_id>/settlement": actions.Settlement,
        "actions/<id:action_id>/dismissal": actions.DisputeDismissal,
        "reviews": reviews.Reviews,
        "reviews/<id:review_id>": reviews.Review,
        "reviews/<id:review_id>/params": reviews.Params,
        "reviews/<id:review_id>/decisions": reviews.Decisions,
        "reviews/<id:review_id>/withdrawal": reviews.Withdrawal,
        "reviews/<id:review_id>/assignment": reviews.Assignment,
        "reviews/<id:review_id>/handover": reviews.Handover,
        "tenants/<str:slug>/agents/<path:name>/suspension": stops.Suspension,
        "tenants/<str:slug>/agents/<path:name>/reinstatement": stops.Reinstatement,
    }
)
