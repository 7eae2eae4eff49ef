from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client
from django.urls import reverse

from farmsite import accounts
from tests.support.people import browser_of, person

pytestmark = pytest.mark.django_db

OLD, NEW = "correct horse battery", "another long phrase"
NEW_TWICE = {"new_password1": NEW, "new_password2": NEW}


def sign_in(name, password, address="127.0.0.1"):
    form = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address).post(reverse("sign-in"), form)


def test_the_owners_first_password_ends_the_printed_link(client):
    link = accounts.sign_in_path()
    client.get(link)
    assert "is saved" in client.post(reverse("change-password"), NEW_TWICE, follow=True).text
    assert "expired" in Client().get(link, follow=True).text
    assert sign_in("owner", NEW).status_code == 302


def test_changing_a_password_needs_the_old_one_and_signs_out_elsewhere():
    viewer = person("viewer", password=OLD)
    here, elsewhere, url = browser_of(viewer), browser_of(viewer), reverse("change-password")
    assert "entered incorrectly" in here.post(url, NEW_TWICE | {"old_password": "no"}).text
    weak = dict.fromkeys(NEW_TWICE, "1234")
    assert "too short" in here.post(url, weak | {"old_password": OLD}).text
    here.post(url, NEW_TWICE | {"old_password": OLD})
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_five_wrong_passwords_lock_one_name_at_one_address_for_a_while():
    person("tester", password=OLD)
    person("viewer", password=OLD)
    assert [sign_in("tester", "no").status_code for _ in range(5)] == [200] * 4 + [429]
    locked = sign_in("tester", OLD)
    assert locked.status_code == 429
    assert "After 5 wrong passwords" in locked.text
    assert "for 15 minutes" in locked.text
    assert sign_in("viewer", OLD).status_code == 302
    assert sign_in("tester", OLD, "127.0.0.2").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in("tester", OLD).status_code == 302


def test_failures_do_not_stop_the_printed_link(client):
    link = accounts.sign_in_path()
    for _ in range(6):
        sign_in("owner", "no")
        client.get(link.replace("sesame=", "sesame=x"))
    assert client.get(link, follow=True).context["user"].username == "owner"


def test_a_reset_link_works_once_and_lifts_a_lock(admins_browser, client):
    tester = person("tester", password=OLD)
    for _ in range(5):
        sign_in("tester", "no")
    link = admins_browser.post(reverse("issue-reset", args=[tester.id])).context["link"]
    assert client.post(client.get(link).url, NEW_TWICE, follow=True).context["user"] == tester
    assert sign_in("tester", NEW).status_code == 302
    assert "no longer works" in Client().get(link, follow=True).text
