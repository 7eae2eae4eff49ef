"""Which of an app's activities and screens a session reached, and when."""

from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from django.db.models import Min

from devices.android.manifest import own_activity
from sessions import builds
from sessions.models import Session, Step

STRETCH = 1000  # steps
SETTLED_AFTER = 10  # steps; a later look at the screen can still change the newest ones


@dataclass(frozen=True)
class Coverage:
    first_steps: dict[str, int]  # by the app's own activities, in the order reached
    screen_steps: tuple[int, ...]  # at which each of their screens first showed
    declared: tuple[str, ...] | None  # None without a manifest

    @property
    def reached(self) -> list[str]:
        return list(self.first_steps)

    @property
    def unreached(self) -> list[str]:
        return [name for name in self.declared or () if name not in self.first_steps]

    @property
    def covered(self) -> int:
        """How many of the declared were reached."""
        return len(self.declared or ()) - len(self.unreached)

    @property
    def screens(self) -> int:
        return len(self.screen_steps)


def coverage_of(session: Session) -> Coverage:
    app = session.app
    manifest = builds.manifest_of(app)
    aliases = dict(manifest.aliases) if manifest else {}
    activities: dict[str, int] = {}
    screens: dict[str, int] = {}
    for start in range(1, session.step_count + 1, STRETCH):
        is_settled = start + STRETCH + SETTLED_AFTER <= session.step_count
        read = _remembered_arrivals if is_settled else _arrivals
        for step, component, outline in read(session.id, start):
            if activity := own_activity(app.package, component):
                activities.setdefault(aliases.get(activity, activity), step)
                screens.setdefault(outline or activity, step)
    return Coverage(activities, tuple(screens.values()), manifest.activities if manifest else None)


def _arrivals(session: UUID, start: int) -> list[tuple[int, str, str]]:
    steps = Step.objects.filter(session=session, index__range=(start, start + STRETCH - 1))
    firsts = steps.values("activity", "outline").annotate(first=Min("index")).order_by("first")
    return list(firsts.values_list("first", "activity", "outline"))


# A live page asks every second, and only the last stretch has changed.
_remembered_arrivals = lru_cache(maxsize=2000)(_arrivals)
