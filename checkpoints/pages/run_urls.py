"""The list of runs, a run with its controls, and the case or customer that it belongs to."""

from django.urls import path

from checkpoints.pages import case, pasted_list, picking, run, run_controls, runs

urlpatterns = [
    path("runs/", runs.runs_page, name="runs"),
    path("runs/list/", pasted_list.pasted_list_page, name="pasted_list"),
    path("runs/<id:run_id>/", run.run_page, name="run"),
    path("runs/<id:run_id>/pick/", picking.pick_page, name="pick"),
    path("runs/<id:run_id>/case/", case.case_page, {"subject": "case"}, name="case"),
    path("runs/<id:run_id>/customer/", case.case_page, {"subject": "customer"}, name="customer"),
    *(
        path(
            f"runs/<id:run_id>/{name}/",
            run_controls.control_page,
            {"name": name},
            name=run_controls.url_name(name),
        )
        for name in run_controls.CONTROLS
    ),
]
