from django.urls import path

from sessions.web.views import interchange

urlpatterns = [
    path("sessions/<uuid:session_id>/export/", interchange.exports, name="exports"),
    path("sessions/<uuid:session_id>/export/<slug:format>/", interchange.export, name="export"),
    path("import/", interchange.import_, name="import"),
]
