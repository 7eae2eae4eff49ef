import pytest
from django.test import Client
from django.urls import reverse

from farmsite.accounts import roles
from farmsite.accounts.models import Token
from tests.support.people import browser_of, person, program_of

pytestmark = pytest.mark.django_db


def status_with(secret):
    return (
        Client().get("/api/v1/sessions", headers={"Authorization": f"Bearer {secret}"}).status_code
    )


def test_a_token_is_shown_once_and_works_until_revoked():
    browser = browser_of(person("viewer"))
    page = browser.post(reverse("create-token"), {"name": "CI"})
    secret = page.context["secret"]
    assert secret in page.text
    assert "no-store" in page["Cache-Control"]
    assert secret not in browser.get(reverse("account")).text + str(Token.objects.values()[0])
    assert Token.objects.get().last_used_at is None
    assert status_with(secret) == 200
    assert Token.objects.get().last_used_at
    assert status_with(Token.objects.get().digest) == 401
    browser.post(reverse("revoke-token", args=[Token.objects.get().id]))
    assert status_with(secret) == 401


def test_reloading_the_page_makes_no_second_token(admins_browser):
    admins_browser.post(reverse("create-token"), {"name": "CI"})
    assert "already have" in admins_browser.post(reverse("create-token"), {"name": "CI"}).text
    assert Token.objects.count() == 1


def test_only_its_owner_revokes_a_token(admins_browser):
    program_of(person("viewer"))
    url = reverse("revoke-token", args=[Token.objects.get().id])
    assert admins_browser.post(url).status_code == 404


def test_a_token_has_its_owners_present_role():
    program = program_of(tester := person("tester"))
    assert program.post("/api/v1/builds").status_code == 422
    roles.assign(tester, "viewer")
    assert program.post("/api/v1/builds").status_code == 403


def test_stale_tokens_do_not_lock_out_good_ones(admin):
    assert {status_with("tapdeck_stale") for _ in range(6)} == {401}
    assert status_with(Token(owner=admin, name="CI").issue()) == 200


def test_cookies_and_tokens_do_not_stand_in_for_each_other(admin, admins_browser):
    assert admins_browser.get("/api/v1/sessions").status_code == 401
    assert program_of(admin).get(reverse("team")).status_code == 302
