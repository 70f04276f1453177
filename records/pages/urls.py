from django.urls import path

from records.pages.integrity import integrity_page
from records.pages.log import log_page

urlpatterns = [
    path("log/", log_page, name="log"),
    path("log/verification/", integrity_page, name="integrity"),
]
