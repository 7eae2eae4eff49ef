"""Decisions on visual changes. One decision settles all that look the very same."""

from django.db import transaction
from django.db.models import QuerySet

from devices.errors import BadInputError
from sessions.log import store, streams
from sessions.log.events import Verdict
from sessions.log.review_events import ChangeReviewed, ReviewDecision
from sessions.models import Session, Step


def identical_to(step: Step) -> QuerySet[Step]:
    """The others that have had the same decision, or await one in a replay that still counts."""
    twins = Step.objects.filter(
        change=step.change,
        verdict=Verdict.CHANGED,
        review=step.review,
        session__app_data__package=step.session.app.package,
    )
    if not step.review:
        twins = twins.filter(session__in=Session.objects.standing())
    return twins.exclude(session=step.session_id, index=step.index)


@transaction.atomic
def decide(step: Step, decision: ReviewDecision, actor: str) -> int:
    """Returns how many steps it settled."""
    if step.verdict != Verdict.CHANGED:
        raise BadInputError("Only a step that looks different, and did not crash, can be reviewed.")
    steps = [*identical_to(step).select_related("session").order_by("session__started_at"), step]
    for one in steps:
        replay, screen = one.session, one.record.after
        assert replay.profile and screen
        reviewed = ChangeReviewed(replay.id, one.index, decision, replay.profile, screen)
        store.append_shared(streams.beside(replay.recording_id, "baselines"), actor, reviewed)
    return len(steps)
