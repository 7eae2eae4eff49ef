"""Occurrences, and the groups that follow from them and from triage, in whichever order."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from django.db.models import QuerySet

from sessions.crashes.signature import is_platform
from sessions.log import streams
from sessions.log.events import CrashDetected
from sessions.log.review_events import GroupAssigned, GroupMarked
from sessions.models import CrashGroup, Occurrence, Session, StoredEvent

Status = CrashGroup.Status


def occurrence(session: Session, crash: CrashDetected, ordinal: int, at: datetime) -> Occurrence:
    return Occurrence(
        session=session,
        step=crash.step,
        ordinal=ordinal,
        group_id=crash.signature,
        at=at,
        build=session.app.build,
        version_code=session.app.version_code,
        data=msgspec.to_builtins(crash),
    )


def add(occurrences: Sequence[Occurrence]) -> list[CrashGroup]:
    """Returns the groups that are thereby new or regressed."""
    Occurrence.objects.bulk_create(occurrences)
    signatures = sorted({occurrence.group_id for occurrence in occurrences})
    return [group for signature in signatures if (group := refresh(signature))]


def refresh(signature: str) -> CrashGroup | None:
    """Returns the group if it has just become open or regressed."""
    group, _ = CrashGroup.objects.select_for_update().get_or_create(signature=signature)
    occurrences = Occurrence.objects.filter(group=group).select_related("session")
    by_time = occurrences.order_by("at", "session_id", "step", "ordinal")
    by_version = occurrences.order_by("version_code", "at")
    if not (group_count := occurrences.count()):
        group.delete()
        return None
    first, crash = by_time[0], by_time[0].crash
    group.package, group.kind, group.count = first.session.app.package, crash.kind, group_count
    group.title, group.message = crash.exception.rpartition(".")[2] or "Crash", crash.message
    group.culprit = next((frame for frame in crash.frames if not is_platform(frame)), "")
    group.first_seen, group.last_seen = first.at, by_time.reverse()[0].at
    group.first_version = by_version[0].session.app.version
    group.last_version = by_version.reverse()[0].session.app.version
    was = group.status
    group.status, group.assignee = _triage(signature, occurrences)
    group.save()
    return group if was != group.status in (Status.OPEN, Status.REGRESSED) else None


def _triage(signature: str, occurrences: QuerySet[Occurrence]) -> tuple[str, str]:
    marked, assignee = None, ""
    for row in StoredEvent.objects.filter(stream=streams.of_group(signature)).order_by("position"):
        match event := row.event:
            case GroupMarked():
                marked = event, row.at
            case GroupAssigned():
                assignee = event.assignee
    if marked is None:
        return Status.OPEN, assignee
    mark, at = marked
    since = occurrences.filter(at__gt=at, version_code__gte=mark.below_version_code)
    if mark.status == "resolved" and since.exclude(build__in=mark.unfixed_builds).exists():
        return Status.REGRESSED, assignee
    return mark.status, assignee
