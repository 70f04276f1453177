from django.urls import path

from records.pages import exports
from records.pages.integrity import integrity_page
from records.pages.log import log_page

urlpatterns = [
    path("runs/list/export/", exports.list_export_page, name="export_list"),
    *(
        path(address, exports.run_export_page, {"subject": subject}, name=f"export_{subject}")
        for subject, address in {
            "run": "runs/<id:run_id>/export/",
            "case": "runs/<id:run_id>/case/export/",
            "customer": "runs/<id:run_id>/customer/export/",
        }.items()
    ),
    path("jobs/<id:job_id>/pack/", exports.download_page, name="pack"),
    path("log/", log_page, name="log"),
    path("log/verification/", integrity_page, name="integrity"),
]
