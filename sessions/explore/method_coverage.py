"""Which of an app's methods ran in a session, by package and class."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import takewhile

from devices.android.traces import Method
from sessions.log import blobs, store
from sessions.log.events import App, Digest
from sessions.log.explore_events import MethodsListed, MethodsTraced
from sessions.models import Session

EVENT_TYPES = [kind.__struct_config__.tag for kind in (MethodsListed, MethodsTraced)]


@dataclass(frozen=True)
class Tally:
    name: str
    ran: int
    total: int | None  # None if the APKs did not say


@dataclass(frozen=True)
class MethodCoverage:
    app: App
    first_steps: dict[Method, int]  # by which each had run
    listed: frozenset[Method]
    problems: dict[str, int]  # and how many times each arose

    @property
    def overall(self) -> Tally:
        return Tally("", len(self.first_steps), len(self.listed) or None)

    @property
    def own(self) -> Tally:
        tallies = [tally for tally in self.packages() if is_own(self.app, f"{tally.name}.")]
        total = sum(tally.total or 0 for tally in tallies)
        return Tally("", sum(tally.ran for tally in tallies), total or None)

    def packages(self) -> list[Tally]:
        """The app's own come before its libraries."""
        tallies = self._tallies(self._all(), package_of)
        return sorted(tallies, key=lambda tally: not is_own(self.app, f"{tally.name}."))

    def classes(self, package: str) -> list[tuple[Tally, list[tuple[Method, int | None]]]]:
        inside = sorted(method for method in self._all() if package_of(method) == package)
        members = defaultdict(list)
        for method in inside:
            members[method.class_name].append((method, self.first_steps.get(method)))
        tallies = self._tallies(inside, lambda method: method.class_name)
        return [(tally, members[tally.name]) for tally in tallies]

    def _all(self) -> Iterable[Method]:
        return self.listed or self.first_steps

    def _tallies(self, methods: Iterable[Method], name: Callable[[Method], str]) -> list[Tally]:
        totals, ran = Counter(map(name, methods)), Counter(map(name, self.first_steps))
        return [Tally(n, ran[n], totals[n] if self.listed else None) for n in sorted(totals)]


def method_coverage_of(session: Session) -> MethodCoverage:
    listed: frozenset[Method] = frozenset()
    first_steps: dict[Method, int] = {}
    problems: Counter[str] = Counter()
    for row in store.read(session.id).filter(type__in=EVENT_TYPES):
        match row.event:
            case MethodsListed(methods):
                listed = frozenset(_read(methods))
            case MethodsTraced(step, new, problem):
                first_steps |= dict.fromkeys(_read(new) if new else (), step)
                problems.update(filter(None, [problem]))
    return MethodCoverage(session.app, first_steps, listed, dict(problems))


def is_own(app: App, class_name: str) -> bool:
    """A debug build's package often has a suffix that its classes lack."""
    pairs = zip(app.package.split("."), (app.activity or "").split("."), strict=False)
    shared = [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return class_name.startswith(f"{'.'.join(shared) if shared[1:] else app.package}.")


def package_of(method: Method) -> str:
    return method.class_name.rpartition(".")[0]


def as_lines(methods: Iterable[Method]) -> bytes:
    return "\n".join(sorted(map("\t".join, methods))).encode()


def _read(digest: Digest) -> list[Method]:
    rows = (line.split("\t") for line in blobs.get(digest).decode(errors="replace").split("\n"))
    return [Method(*row) for row in rows if len(row) == len(Method._fields)]
