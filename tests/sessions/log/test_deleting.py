from datetime import timedelta
from uuid import uuid4

import pytest
from django.urls import reverse
from django.utils import timezone

from devices.errors import BadInputError
from sessions.log import blobs, deleting
from sessions.models import CrashGroup, DoomedBlob, Job, Session, StoredEvent
from sessions.review import comments, labels
from sessions.secrets import Secrets
from tests.support.staged import assert_rebuilds_identically, crash, screen, staged

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_recording_goes_with_all_that_hangs_on_it_and_only_its_own_blobs(admin_client):
    recording = staged(own := crash(text="only here"))
    fork = staged(name="fork", origin=recording.id)
    comments.post(staged(crash(), of=recording).steps.first(), "Look", "tester")
    staged(kind="trial", origin=staged(kind="minimization", origin=recording.id).id)
    labels.label(recording, "renamed", ["smoke"], "tester")
    Secrets(recording.id).replace({"password": "value"})

    page = admin_client.post(reverse("delete", args=[recording.id]), follow=True)
    assert "That freed" in page.text
    assert list(Session.objects.all()) == [fork]
    assert {row.stream for row in StoredEvent.objects.all()} == {fork.id}
    assert not CrashGroup.objects.exists()
    assert Secrets(recording.id).stored() == {}
    assert blobs.get(fork.steps.last().record.before.screenshot)
    with pytest.raises(blobs.MissingBlobError):
        blobs.get(own.dump)
    assert admin_client.get(fork.get_absolute_url()).status_code == 200
    assert_rebuilds_identically()


def test_nothing_goes_while_a_replay_of_it_runs():
    recording = staged()
    staged(of=recording, outcome=None)
    with pytest.raises(BadInputError, match="still running"):
        deleting.delete(recording)
    assert Session.objects.count() == 2


def test_a_blob_that_a_running_session_may_be_about_to_name_is_spared():
    deleting.delete(staged(gone := crash(text="gone")))
    Job.objects.create(stream=uuid4())
    assert deleting.reclaim() == 0
    stored_again = screen()
    DoomedBlob.objects.update(since=timezone.now() - deleting.GRACE - timedelta(seconds=1))
    assert deleting.reclaim() == len("gone")
    assert blobs.get(stored_again.screenshot)
    with pytest.raises(blobs.MissingBlobError):
        blobs.get(gone.dump)
