import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from farmsite.accounts import roles
from farmsite.accounts.models import Invitation
from tests.support.people import person

PASSWORD = "correct horse battery"


@pytest.fixture
def link(admins_browser):
    return admins_browser.post(reverse("invite"), {"role": "tester"}).context["link"]


def join(link, name, password=PASSWORD, **extra):
    form = {"username": name, "password1": password, "password2": password} | extra
    return Client().post(link, form, follow=True)


def test_a_link_admits_one_person_with_its_role(link):
    assert join(link, "first", role="admin").context["user"].username == "first"
    assert roles.role_of(User.objects.get(username="first")) == "tester"
    assert join(link, "second").status_code == 404
    assert not User.objects.filter(username="second").exists()


def test_a_link_is_neither_stored_nor_shown_again(link, admins_browser):
    secret = link.split("/")[-2]
    assert secret not in str(Invitation.objects.values()[0])
    assert secret not in admins_browser.get(reverse("team")).text


def test_mistakes_do_not_use_a_link_up(link):
    assert "too common" in join(link, "first", "password").text
    assert "already exists" in join(link, "ADMIN").text
    assert join(link, "first").context["user"].is_authenticated


def test_a_link_expires(link):
    Invitation.objects.update(expires_at=timezone.now())
    assert "no longer works" in join(link, "late").text


def test_a_link_can_be_revoked(link, admins_browser):
    admins_browser.post(reverse("revoke-invitation", args=[Invitation.objects.get().id]))
    assert join(link, "late").status_code == 404


def test_an_admins_links_go_with_their_role(link, admin):
    person("admin", "second")
    roles.assign(admin, "tester")
    assert join(link, "late").status_code == 404


def test_links_use_the_public_address(admins_browser, settings):
    settings.TAPDECK_URL = "https://lab.example.com"
    page = admins_browser.post(reverse("invite"), {"role": "viewer"})
    assert "https://lab.example.com/join/" in page.text
