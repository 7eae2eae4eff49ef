"""What an exploration was asked to do, and what it has come to."""

from dataclasses import dataclass
from typing import Self

from django.db.models import Count, Min

from sessions.log import store
from sessions.log.explore_events import ExplorationPlanned, ExplorationSummed, RulesMatched
from sessions.models import CrashGroup, Session

# The plan is among the first events and the sums among the last, so a long log is not searched.
ENDS = 100


@dataclass(frozen=True)
class Findings:
    plan: ExplorationPlanned | None  # another tool's exploration has none
    rule_counts: tuple[tuple[str, int], ...]
    summed: ExplorationSummed | None

    @classmethod
    def of(cls, session: Session) -> Self:
        rows = store.read(session.id).filter(position__lte=ENDS, type="exploration_planned")
        last = store.read(session.id, after=max(0, session.position - ENDS)).filter(
            type__in=["rules_matched", "exploration_summed"]
        )
        events = [row.event for row in (*rows, *last)]
        return cls(
            next((e for e in events if isinstance(e, ExplorationPlanned)), None),
            next((e.counts for e in events if isinstance(e, RulesMatched)), ()),
            next((e for e in events if isinstance(e, ExplorationSummed)), None),
        )

    @property
    def steps_per_second(self) -> float | None:
        summed = self.summed
        return summed.steps / summed.seconds if summed and summed.seconds else None


def crash_groups_in(session: Session) -> list[CrashGroup]:
    """In the order found, each with its `first_step` and `times` in this session."""
    groups = CrashGroup.objects.filter(occurrences__session=session).annotate(
        first_step=Min("occurrences__step"), times=Count("occurrences__step")
    )
    return list(groups.order_by("first_step"))
