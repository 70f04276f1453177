from django.urls import path

from checkpoints.pages import revealing

urlpatterns = [
    path("runs/<id:run_id>/reveal/", revealing.reveal_page, name="reveal"),
    path("runs/<id:run_id>/mask/", revealing.mask_again, name="mask_again"),
]
