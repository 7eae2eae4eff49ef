from django.urls import path

from sessions.web.views import minimizing

urlpatterns = [
    path("sessions/<uuid:session_id>/minimize/", minimizing.minimize, name="minimize"),
    path("minimizations/<uuid:session_id>/", minimizing.minimization, name="minimization"),
]
