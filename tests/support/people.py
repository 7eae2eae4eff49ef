"""People with roles, and their tokens."""

from django.contrib.auth.models import User
from django.test import Client

from farmsite.accounts import roles
from farmsite.accounts.models import Token


def person(role, name=None, password=None):
    user = User.objects.create_user(name or role, password=password)
    roles.assign(user, role)
    return user


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def program_of(user):
    secret = Token(owner=user, name="CI").issue()
    return Client(headers={"Authorization": f"Bearer {secret}"}, enforce_csrf_checks=True)
