"""Signing in: by a link that the terminal prints, or by password."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from sesame import utils, views

OWNER = "owner"


def sign_in_path(next_url: str = "/") -> str:
    """Signs in whoever runs the server, until they give that account a password."""
    defaults = {"is_superuser": True, "password": make_password(None)}
    owner, _ = User.objects.get_or_create(username=OWNER, defaults=defaults)
    if owner.has_usable_password():
        return next_url
    return reverse("sign-in-link", query=utils.get_parameters(owner) | {"next": next_url})


@method_decorator(login_not_required, name="dispatch")
class LinkView(views.LoginView):  # type: ignore[misc]
    def login_failed(self) -> HttpResponse:
        messages.error(self.request, "That sign-in link has expired, or is from another Tapdeck.")
        return redirect("sign-in")
