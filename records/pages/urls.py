from django.urls import path

from records.pages.log import log_page

urlpatterns = [
    path("log/", log_page, name="log"),
]
