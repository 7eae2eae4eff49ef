"""Keeps Session and Step rows in line with the log. Nothing here reads a clock."""

from collections.abc import Iterable
from uuid import UUID

import msgspec
from django.db import transaction

from sessions.log import events
from sessions.log.events import Verdict
from sessions.models import Session, Step, StoredEvent


def project(stream: UUID, rows: Iterable[StoredEvent]) -> None:
    session = Session.objects.filter(id=stream).first() or Session(id=stream)
    steps: dict[int, Step] = {}
    for row in rows:
        event = row.event
        session.position = row.position
        if isinstance(event, events.StepEvent):
            if event.step not in steps:
                place = {"session_id": stream, "index": event.step}
                steps[event.step] = Step.objects.filter(**place).first() or Step(**place)
            _apply_to_step(session, steps[event.step], event)
        else:
            _apply_to_session(session, row)
    session.save()
    for step in steps.values():
        _save(step)


def rebuild() -> int:
    """Derive every projection again from the log. Returns the number of sessions."""
    streams = list(
        StoredEvent.objects.filter(type="session_started").values_list("stream", flat=True)
    )
    for stream in streams:
        with transaction.atomic():
            Session.objects.filter(id=stream).delete()
            rows = StoredEvent.objects.filter(stream=stream).order_by("position")
            project(stream, rows.iterator())
    return len(streams)


def _apply_to_session(session: Session, row: StoredEvent) -> None:
    match event := row.event:
        case events.SessionStarted():
            session.kind, session.name, session.device = event.kind, event.name, event.device
            session.source_id, session.source_steps = event.source, event.source_steps
            session.mode = event.mode or ""
            session.app_data = msgspec.to_builtins(event.app)
            session.actor, session.started_at = row.actor, row.at
        case events.DeviceClaimed():
            session.model, session.profile_data = event.model, msgspec.to_builtins(event.profile)
            session.identity, session.state = event.identity, Session.State.CLEANING
        case events.AppPulled():
            session.app_data = msgspec.to_builtins(event.app)
        case events.DeviceCleaned():
            session.cleaning, session.state = event.done, Session.State.RUNNING
        case events.ChannelsChosen():
            session.channels = msgspec.to_builtins(event)
        case events.SessionEnded():
            session.state, session.reason, session.ended_at = event.outcome, event.reason, row.at
            session.bad_input = event.bad_input
            if session.kind == Session.Kind.REPLAY:
                session.verdict = _final_verdict(session.verdict, event.outcome)


def _final_verdict(so_far: str, outcome: events.Outcome) -> str:
    """A replay that did not reach its end has not passed."""
    if outcome in ("failed", "interrupted"):
        return Verdict.ERROR
    if outcome == "cancelled" and so_far in ("", Verdict.PASSED):
        return Verdict.SKIPPED
    return so_far


def _apply_to_step(session: Session, step: Step, event: events.StepEvent) -> None:
    step.record.apply(event)
    session.step_count = max(session.step_count, step.index)
    # Later events only ever make a step's verdict worse, so the session's can be kept as we go.
    if verdict := step.record.verdict:
        session.verdict = Verdict.worst(session.verdict, verdict)
    if isinstance(event, events.ScreenObserved):
        session.thumbnail = event.observation.thumbnail


def _save(step: Step) -> None:
    record = step.record
    screen = record.after or record.before
    step.title = str(record.action or "")
    step.verdict = record.verdict or ""
    step.explanation = record.explanation
    step.thumbnail = screen.thumbnail if screen else ""
    step.memory_kb = record.vitals.memory_kb if record.vitals else None
    step.data = msgspec.to_builtins(record)
    step.save()
