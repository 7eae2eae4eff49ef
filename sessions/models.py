"""The event table, the projections derived from it, and the jobs that are under way."""

from functools import cached_property
from typing import Any, NoReturn

import msgspec
from django.db import models
from django.urls import reverse

from devices.control.interfaces import Profile
from devices.errors import BadInputError
from sessions.log import codec
from sessions.log.events import App, Event
from sessions.log.steps import StepRecord


class AppendOnlyQuerySet(models.QuerySet["StoredEvent"]):
    def update(self, **changes: Any) -> NoReturn:
        raise TypeError("Events are never edited.")


class StoredEvent(models.Model):
    pk = models.CompositePrimaryKey("stream", "position")
    stream = models.UUIDField()
    position = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    version = models.PositiveSmallIntegerField()
    at = models.DateTimeField()
    monotonic = models.FloatField()
    actor = models.CharField(max_length=150)
    payload = models.JSONField()

    objects = AppendOnlyQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.stream} #{self.position} {self.type}"

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Events are only ever appended, through sessions.log.store.")

    @cached_property
    def event(self) -> Event:
        return codec.decode(self.type, self.version, self.payload)


class SessionQuerySet(models.QuerySet["Session"]):
    def worth_naming(self) -> "SessionQuerySet":
        """Leaves out those that ended before their first step, whose names are free again."""
        return self.exclude(step_count=0, ended_at__isnull=False)

    def named(self, reference: str) -> "Session":
        """The session that a user means by a name, an id, or the start of an id."""
        reference = reference.strip()
        matches = list(self.worth_naming().filter(name__iexact=reference))
        if not matches and len(reference) >= len("1a2b3c4d"):
            matches = list(self.filter(id__istartswith=reference))
        if not matches:
            raise BadInputError(
                f"There is no session “{reference}”. `tapdeck sessions` lists them."
            )
        if len(matches) > 1:
            raise BadInputError(f"{len(matches)} sessions match “{reference}”. Give an id instead.")
        return matches[0]


class Session(models.Model):
    """A projection: only sessions.log.projections writes it."""

    class Kind(models.TextChoices):
        RECORDING = "recording"
        REPLAY = "replay"

    class State(models.TextChoices):
        WAITING = "waiting"
        CLEANING = "cleaning"
        RUNNING = "running"
        FINISHED = "finished"
        CANCELLED = "cancelled"
        FAILED = "failed"
        INTERRUPTED = "interrupted"

    id = models.UUIDField(primary_key=True)
    position = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.TextField(db_index=True)
    actor = models.CharField(max_length=150)
    # No constraint: streams are rebuilt one at a time, and a replay may outlive its source.
    source = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="replays", db_constraint=False
    )
    mode = models.CharField(max_length=20, default="")
    app_data = models.JSONField()
    device = models.TextField()
    identity = models.TextField(default="")
    model = models.TextField(default="")
    profile_data = models.JSONField(null=True)
    cleaning = models.JSONField(default=list)
    channels = models.JSONField(default=dict)
    state = models.CharField(max_length=20, choices=State, default=State.WAITING)
    reason = models.TextField(default="")
    bad_input = models.BooleanField(default=False)
    verdict = models.CharField(max_length=20, default="")
    step_count = models.PositiveIntegerField(default=0)
    source_steps = models.PositiveIntegerField(default=0)
    thumbnail = models.CharField(max_length=64, default="")
    started_at = models.DateTimeField(db_index=True)
    ended_at = models.DateTimeField(null=True)

    objects = SessionQuerySet.as_manager()

    class Meta:
        ordering = ["-started_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.id])

    @property
    def app(self) -> App:
        return msgspec.convert(self.app_data, App)

    @property
    def profile(self) -> Profile | None:
        return msgspec.convert(self.profile_data, Profile) if self.profile_data else None

    @property
    def channel_notices(self) -> list[str]:
        """Why it is slower than it could be."""
        reasons = (self.channels.get(name) for name in ("screen_and_input", "hierarchy"))
        return list(dict.fromkeys(filter(None, reasons)))

    @property
    def is_live(self) -> bool:
        return self.ended_at is None


class Step(models.Model):
    """A projection: only sessions.log.projections writes it."""

    pk = models.CompositePrimaryKey("session", "index")
    session = models.ForeignKey(Session, models.CASCADE, related_name="steps")
    index = models.PositiveIntegerField()
    # Enough for lists and the matrix, which can then leave `data` unread.
    title = models.TextField(default="")
    verdict = models.CharField(max_length=20, default="")
    explanation = models.TextField(default="")
    thumbnail = models.CharField(max_length=64, default="")
    memory_kb = models.PositiveBigIntegerField(null=True)
    data = models.JSONField(default=dict)

    class Meta:
        ordering = ["index"]

    def __str__(self) -> str:
        return f"{self.index}. {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("step", args=[self.session_id, self.index])

    @cached_property
    def record(self) -> StepRecord:
        return msgspec.convert(self.data, StepRecord)


class Job(models.Model):
    """A session that some process is running. It lapses if that process stops renewing it."""

    stream = models.UUIDField(primary_key=True)
    expires_at = models.DateTimeField()
    stop_requested = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.stream)
