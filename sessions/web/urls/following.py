from django.urls import path

from sessions.web.views import following

urlpatterns = [
    path("sessions/<uuid:session_id>/wall/", following.wall, name="wall"),
    path("sessions/<uuid:session_id>/wall/followers/", following.followers, name="followers"),
    path("sessions/<uuid:session_id>/wall/follow/", following.follow, name="follow"),
]
