from django.urls import path

from checkpoints.timeline.pages import case, compare_picker, run

urlpatterns = [
    path("runs/<id:run_id>/", run.run_page, name="run"),
    path("runs/<id:run_id>/case/", case.case_page, {"subject": "case"}, name="case"),
    path("runs/<id:run_id>/customer/", case.case_page, {"subject": "customer"}, name="customer"),
    path("runs/<id:run_id>/user/", case.case_page, {"subject": "user_id"}, name="user_id"),
    path("runs/<id:run_id>/pick/", compare_picker.pick_page, name="pick"),
]
