from django.urls import path

from records.pages import bulk_holds, erasure, exports, holds
from records.pages.access_report import access_report_page
from records.pages.access_review import access_review_page, sign_off_csv
from records.pages.flags import flags_page, mark_flag
from records.pages.integrity import integrity_page
from records.pages.log import log_page
from records.pages.oversight import oversight_page
from records.pages.recovery import newest_recovery, recovery_page
from records.pages.retention import retention_page

urlpatterns = [
    path(
        "selections/<id:selection_id>/export/",
        exports.selection_export_page,
        name="selection_export",
    ),
    path(
        "selections/<id:selection_id>/hold/", bulk_holds.hold_selection_page, name="selection_hold"
    ),
    path("jobs/<id:job_id>/release/", bulk_holds.release_holds_page, name="release_holds"),
    *(
        path(address, exports.run_export_page, {"subject": subject}, name=f"export_{subject}")
        for subject, address in {
            "run": "runs/<id:run_id>/export/",
            "case": "runs/<id:run_id>/case/export/",
            "customer": "runs/<id:run_id>/customer/export/",
            "user_id": "runs/<id:run_id>/user/export/",
        }.items()
    ),
    path("jobs/<id:job_id>/pack/", exports.download_page, name="pack"),
    path("holds/", holds.holds_page, name="holds"),
    path("holds/<id:hold_id>/", holds.hold_page, name="hold"),
    path("runs/<id:run_id>/hold/", holds.place_hold_page, name="place_hold"),
    path("erasures/", erasure.erasures_page, name="erasures"),
    path("erasures/new/", erasure.new_erasure_page, name="new_erasure"),
    path("erasures/<id:job_id>/receipt.csv", erasure.receipt_download, name="erasure_receipt"),
    path("runs/<id:run_id>/erase/", erasure.erase_run_page, name="erase_run"),
    *(
        path(address, access_report_page, {"subject": subject}, name=f"access_report_{subject}")
        for subject, address in {
            "customer": "runs/<id:run_id>/access-report/",
            "user_id": "runs/<id:run_id>/user/access-report/",
        }.items()
    ),
    path("admin/retention/", retention_page, name="admin_retention"),
    path("admin/access/", access_review_page, name="access_review"),
    path("admin/access/<int:seq>/", sign_off_csv, name="access_sign_off"),
    path("admin/flags/", flags_page, name="access_flags"),
    path("admin/flags/<id:flag_id>/seen/", mark_flag, name="access_flag_seen"),
    path("recovery/", newest_recovery, name="newest_recovery"),
    path("recoveries/<id:recovery_id>/", recovery_page, name="recovery"),
    path("oversight/", oversight_page, name="oversight"),
    path("log/", log_page, name="log"),
    path("log/verification/", integrity_page, name="integrity"),
]
