"""Deletes whole sessions, and then the blobs that nothing else names."""

import re
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from devices.errors import BadInputError
from sessions.log import blobs, streams
from sessions.log.events import ORIGINALS, Digest
from sessions.log.projections import crashes
from sessions.models import DoomedBlob, Job, Occurrence, SecretSet, Session, StoredEvent

# A running session stores a blob some moments before the event that names it.
GRACE = timedelta(minutes=15)
_DIGEST = re.compile(r"[0-9a-f]{64}")


def family(session: Session) -> list[Session]:
    """It, and what means nothing without it. Recordings made from it stand by themselves."""
    members, generation = [], [session]
    while generation:
        members += generation
        derived = Session.objects.filter(source__in=generation) | Session.objects.filter(
            origin__in=generation
        )
        generation = list(derived.exclude(kind__in=ORIGINALS))
    return members


@transaction.atomic
def delete(session: Session) -> None:
    members = family(session)
    if running := [member for member in members if member.is_live]:
        raise BadInputError(f"“{running[0].name}” is still running. Stop it first.")
    ids = [member.id for member in members]
    groups = set(Occurrence.objects.filter(session__in=ids).values_list("group", flat=True))
    Session.objects.filter(id__in=ids).delete()
    for signature in sorted(groups):
        crashes.refresh(signature)
    for member in ids:
        _erase([member, *streams.all_beside(member)])
    SecretSet.objects.filter(recording__in=ids).delete()
    others = Session.objects.filter(app_data__package=session.app.package).only("app_data")
    unused = {member.app.build for member in members} - {other.app.build for other in others}
    _erase(map(streams.of_build, unused))
    if not others:
        _erase([streams.of_model(session.app.package)])


def reclaim() -> int:
    """Removes what deleted sessions left, as far as is safe now. Returns the bytes freed."""
    doomed = DoomedBlob.objects.filter(since__lte=timezone.now())
    if Job.objects.exists():
        doomed = doomed.filter(since__lte=timezone.now() - GRACE)
    if not (digests := set(doomed.values_list("digest", flat=True))):
        return 0
    unnamed = set(digests)
    for named in _named_by(StoredEvent.objects.all()):
        unnamed.difference_update(named)
    freed = 0
    for digest in digests:
        with transaction.atomic():  # whoever is storing it again waits, and then finds it gone
            if doomed.filter(digest=digest).delete()[0] and digest in unnamed:
                freed += blobs.remove(digest)
    return freed


def _erase(doomed_streams: Iterable[UUID]) -> None:
    events = StoredEvent.objects.filter(stream__in=list(doomed_streams))
    digests, now = {digest for named in _named_by(events) for digest in named}, timezone.now()
    DoomedBlob.objects.bulk_create(
        (DoomedBlob(digest, now) for digest in digests),
        update_conflicts=True,
        update_fields=["since"],
        unique_fields=["digest"],
    )
    events.delete()


def _named_by(events: QuerySet[StoredEvent]) -> Iterable[list[Digest]]:
    """Reads the text, which is quick, and errs towards keeping a blob."""
    texts = events.annotate(text=Cast("payload", TextField())).values_list("text", flat=True)
    return map(_DIGEST.findall, texts.iterator())
