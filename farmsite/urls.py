from django.urls import include, path

from farmsite.metrics import metrics

urlpatterns = [
    path("metrics", metrics, name="metrics"),
    path("", include("farmsite.accounts.urls")),
    path("api/v1/", include("sessions.web.api.urls")),
    path("", include("sessions.web.urls")),
]
