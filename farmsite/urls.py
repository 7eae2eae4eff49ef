from django.urls import include, path

urlpatterns = [
    path("", include("farmsite.accounts.urls")),
    path("", include("sessions.web.urls")),
]
