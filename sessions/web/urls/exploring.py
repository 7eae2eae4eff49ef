from django.urls import path

from sessions.web.views import coverage, exploring, graphs

urlpatterns = [
    path("explore/", exploring.new, name="new-exploration"),
    path("sessions/<uuid:session_id>/exploration/", exploring.exploration, name="exploration"),
    path("sessions/<uuid:session_id>/graph/", graphs.graph, name="graph"),
    path("sessions/<uuid:session_id>/coverage/", coverage.coverage, name="coverage"),
]
