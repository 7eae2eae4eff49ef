from django.urls import include, path

urlpatterns = [
    path("", include("farmsite.accounts.urls")),
    path("api/v1/", include("sessions.web.api.urls")),
    path("", include("sessions.web.urls")),
]
