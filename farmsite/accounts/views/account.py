"""One's own password and API tokens."""

from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from farmsite.accounts import roles
from farmsite.accounts.forms import TokenForm, password_form
from farmsite.accounts.models import Token


@require_safe
def account(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_POST
@sensitive_post_parameters()
def change_password(request: HttpRequest) -> HttpResponse:
    form = password_form(_user(request), request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is saved, and your other browsers are signed out.")
    return redirect("account")


@require_POST
@never_cache
def create_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST, instance=Token(owner=_user(request)))
    if not form.is_valid():
        return _page(request, token_form=form)
    # No redirect: the secret would have to be stored somewhere to survive one.
    return _page(request, secret=form.instance.issue(), new_token=form.instance)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(_user(request).tokens, id=token_id)
    token.delete()
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("account")


def _user(request: HttpRequest) -> User:
    return cast(User, request.user)  # the middleware lets nobody else this far


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    user = _user(request)
    defaults = {
        "role": roles.role_of(user),
        "tokens": user.tokens.all(),
        "token_form": TokenForm(),
        "password_form": password_form(user),
    }
    return render(request, "accounts/account.html", defaults | context)
