from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from farmsite.accounts import LinkView

urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="sign-in"),
    path("sign-in/link/", LinkView.as_view(), name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("", include("sessions.web.urls")),
]
