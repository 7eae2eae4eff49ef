from uuid import uuid4

import pytest
from django.test import Client
from django.urls import reverse

from farmsite import accounts
from sessions.log import blobs, events, store
from sessions.log.actions import TypeText
from sessions.web.urls import urlpatterns

pytestmark = pytest.mark.django_db

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def urls():
    """Every route, on a session in which all text is markup."""
    writer, digest = store.Writer(uuid4(), MARKUP), blobs.put(MARKUP.encode())
    writer.append(
        events.SessionStarted("recording", MARKUP, MARKUP, events.App(MARKUP, version=MARKUP)),
        events.ActionPerformed(1, TypeText(MARKUP), None, 0),
        events.LogCaptured(1, digest),
        events.CrashDetected(1, "java", MARKUP, MARKUP, MARKUP, MARKUP, digest),
    )
    values = {"session_id": writer.stream, "index": 1, "digest": digest, "kind": "txt"}
    return {
        route.name: reverse(
            route.name, kwargs={n: values[n] for n in route.pattern.regex.groupindex}
        )
        for route in urlpatterns
        if hasattr(route, "name")
    }


def test_every_route_needs_a_signed_in_user(client, urls):
    for url in urls.values():
        for response in (client.get(url), client.post(url)):
            assert response.url.startswith("/sign-in/"), url


def test_every_post_needs_a_csrf_token(admin_user, urls):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    assert {client.post(url).status_code for url in urls.values()} == {403}


def test_text_stays_text(admin_client, urls):
    pages = [urls[name] for name in ("sessions", "session", "recorder", "replay", "go-on")]
    for url in pages + [
        f"{urls['step']}?tab={tab}" for tab in ("screens", "logs", "device", "crash")
    ]:
        page = admin_client.get(url).text
        assert "&lt;script&gt;" in page, url
        assert MARKUP not in page, url
    blob = admin_client.get(urls["blob"])
    assert blob["Content-Type"].startswith("text/plain")
    assert blob["X-Content-Type-Options"] == "nosniff"


def test_the_printed_link_signs_in_and_a_forged_one_does_not(client):
    link = accounts.sign_in_path("/devices/")
    assert "expired" in client.get(link.replace("sesame=", "sesame=x"), follow=True).text
    assert client.get(link, follow=True).redirect_chain == [("/devices/", 302)]
