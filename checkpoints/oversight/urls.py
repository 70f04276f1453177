from django.urls import path

from checkpoints.oversight.api import Draws, QualityMarks, Samples
from checkpoints.oversight.pages import draws, samples
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "tenants/<str:slug>/samples": Samples,
            "tenants/<str:slug>/draws": Draws,
            "actions/<id:action_id>/quality-marks": QualityMarks,
        }
    ),
    path("selections/<id:selection_id>/sample/", samples.selection_page, name="selection_sample"),
    path("oversight/draws/", draws.draws_page, name="draws"),
    path("oversight/samples/", samples.samples_page, name="samples"),
    path("oversight/samples/<id:sample_id>/", samples.sample_page, name="sample"),
    path(
        "oversight/samples/<id:sample_id>/population/",
        samples.sample_population,
        name="sample_population",
    ),
]
