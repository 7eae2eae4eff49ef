from django.urls import include, path, re_path

from sessions.web.views import amending, blobs, devices, listing, matrix, recording, timeline

urlpatterns = [
    path("", listing.sessions, name="sessions"),
    path("devices/", devices.devices, name="devices"),
    path("devices/simulated/", devices.add_simulated, name="add-simulated"),
    path("devices/setup/", devices.set_up, name="set-up"),
    path("record/", recording.new, name="new-recording"),
    path("record/apps/", recording.installed_apps, name="installed-apps"),
    path("sessions/<uuid:session_id>/", matrix.session, name="session"),
    path("sessions/<uuid:session_id>/record/", recording.recorder, name="recorder"),
    path("sessions/<uuid:session_id>/record/file/", recording.push_file, name="push-file"),
    path("sessions/<uuid:session_id>/replay/", matrix.replay, name="replay"),
    path("sessions/<uuid:session_id>/stop/", matrix.stop, name="stop"),
    path("sessions/<uuid:session_id>/steps/<int:index>/", timeline.step, name="step"),
    path("sessions/<uuid:session_id>/steps/<int:index>/amend/", amending.amend, name="amend"),
    path("sessions/<uuid:session_id>/steps/<int:index>/record/", amending.go_on, name="go-on"),
    path("", include("sessions.web.urls.interchange")),
    path("", include("sessions.web.urls.minimizing")),
    re_path(
        r"^blobs/(?P<digest>[0-9a-f]{64})\.(?P<kind>png|jpg|txt|zip)$", blobs.blob, name="blob"
    ),
]
