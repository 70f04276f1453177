from django.urls import path

from checkpoints.oversight.pages import oversight, samples

urlpatterns = [
    path("oversight/", oversight.oversight_page, name="oversight"),
    path("oversight/samples/", samples.samples_page, name="samples"),
    path("oversight/samples/<id:sample_id>/", samples.sample_page, name="sample"),
    path(
        "oversight/samples/<id:sample_id>/population/",
        samples.sample_population,
        name="sample_population",
    ),
]
