from django.urls import path

from checkpoints.oversight.api import Samples
from checkpoints.oversight.pages import samples
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths({"tenants/<str:slug>/samples": Samples}),
    path("selections/<id:selection_id>/sample/", samples.selection_page, name="selection_sample"),
    path("oversight/samples/", samples.samples_page, name="samples"),
    path("oversight/samples/<id:sample_id>/", samples.sample_page, name="sample"),
    path(
        "oversight/samples/<id:sample_id>/population/",
        samples.sample_population,
        name="sample_population",
    ),
]
