"""Session and Step rows, from a session's own stream."""

from collections.abc import Iterable
from uuid import UUID

import msgspec

from sessions.log import events
from sessions.log.events import Verdict
from sessions.log.projections import crashes
from sessions.models import CrashGroup, Session, Step, StoredEvent


def project(stream: UUID, rows: Iterable[StoredEvent]) -> list[CrashGroup]:
    # Locked, or saving it could undo a renaming.
    session = Session.objects.select_for_update().filter(id=stream).first() or Session(id=stream)
    steps: dict[int, Step] = {}
    occurrences = []
    for row in rows:
        event = row.event
        session.position = row.position
        if isinstance(event, events.StepEvent):
            if event.step not in steps:
                place = {"session_id": stream, "index": event.step}
                steps[event.step] = Step.objects.filter(**place).first() or Step(**place)
            _apply_to_step(session, steps[event.step], event)
            if isinstance(event, events.CrashDetected) and session.kind != Session.Kind.TRIAL:
                ordinal = len(steps[event.step].record.crashes) - 1
                occurrences.append(crashes.occurrence(session, event, ordinal, row.at))
        else:
            _apply_to_session(session, row)
    session.save()
    for step in steps.values():
        save(step)
    return crashes.add(occurrences)


def _apply_to_session(session: Session, row: StoredEvent) -> None:
    match event := row.event:
        case events.SessionStarted():
            session.kind, session.name, session.device = event.kind, event.name, event.device
            session.source_id, session.source_steps = event.source, event.source_steps
            session.mode, session.origin_id = event.mode or "", event.origin
            session.suite, session.attempt = event.suite, event.attempt
            session.follows, session.imported_from = event.follows, event.imported_from
            session.first_attempt = event.retry_of or session.id
            session.app_data = msgspec.to_builtins(event.app)
            session.actor, session.started_at = row.actor, row.at
        case events.DeviceClaimed():
            session.model, session.profile_data = event.model, msgspec.to_builtins(event.profile)
            session.device_name = event.name
            session.profile_key = event.profile.key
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
    if session.follows:
        session.source_steps = session.step_count
    # Later events only ever make a step's verdict worse, so the session's can be kept as we go.
    if verdict := step.record.verdict:
        session.verdict = Verdict.worst(session.verdict, verdict)
    if isinstance(event, events.ScreenObserved):
        session.thumbnail = event.observation.thumbnail


def save(step: Step) -> None:
    record = step.record
    screen = record.after or record.before
    step.title = str(record.action or "")
    step.verdict = record.verdict or ""
    step.explanation = record.explanation
    step.thumbnail = screen.thumbnail if screen else ""
    step.outline = record.after.outline if record.after else ""
    step.activity = (record.after and record.after.window.activity) or ""
    step.memory_kb = record.vitals.memory_kb if record.vitals else None
    step.change = record.change
    step.data = msgspec.to_builtins(record)
    step.save()
