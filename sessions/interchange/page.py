"""A session as one HTML file that needs no network and runs no script."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from sessions.interchange.results import Export, Omission
from sessions.log import blobs, screens
from sessions.log.events import CrashDetected, Digest, Observation, Verdict
from sessions.models import Comment, Session, Step
from sessions.review import amendments

STYLES = "css/base.css", "css/exported-page.css"
PICTURE_SIDE = 1000
MAX_REPLAYS = 12
MAX_DUMP_BYTES = 200_000
FINDINGS = Verdict.CHANGED, Verdict.DIVERGED, Verdict.CRASHED, Verdict.ERROR


@dataclass(frozen=True)
class Cell:
    """One step, as one session took it."""

    session: Session
    step: Step
    comments: list[Comment]

    @property
    def is_notable(self) -> bool:
        return self.step.verdict in FINDINGS or bool(self.comments)

    @property
    def screen(self) -> Observation | None:
        return self.step.record.after or self.step.record.before

    @property
    def expected(self) -> Observation | None:
        """After a crash everything differs, which says nothing."""
        record = self.step.record
        is_different = record.comparison and record.comparison.verdict == "different"
        return record.expected if is_different and not record.crashes else None

    @property
    def dumps(self) -> list[tuple[CrashDetected, str]]:
        return [(crash, _text(crash.restored or crash.dump)) for crash in self.step.record.crashes]


@dataclass(frozen=True)
class Row:
    own: Cell
    replayed: list[Cell | None]  # None where a replay did not get this far
    amended: amendments.Amended

    @property
    def findings(self) -> list[Cell]:
        return [cell for cell in self.replayed if cell and cell.is_notable]


def export(session: Session) -> Export:
    replays = list(session.replays.filter(kind=Session.Kind.REPLAY).order_by("started_at"))
    latest = sorted({r.device: r for r in replays}.values(), key=lambda r: r.started_at)
    shown = latest[-MAX_REPLAYS:]
    omissions = [Omission("Device logs, widget trees and bug reports are left out.")]
    if earlier := len(replays) - len(shown):
        omissions.append(Omission(f"Earlier replays are left out: {earlier} of {len(replays)}."))
    return Export(session, _chunks(session, shown, omissions), omissions, [])


def _chunks(session: Session, replays: list[Session], omissions: list[Omission]) -> Iterator[bytes]:
    amended, _ = amendments.read(session.id)
    columns = [_cells(replay) for replay in replays]
    rows = [
        Row(cell, [column.get(index) for column in columns], amended[index])
        for index, cell in _cells(session).items()
    ]
    cells = (cell for row in rows for cell in (row.own, *row.findings))
    seen = (shot for cell in cells for shot in (cell.screen, cell.expected) if shot)
    pictures = {observation.screenshot: observation for observation in seen}
    for digest in pictures:  # a download cannot report a failure once it has begun
        blobs.open_blob(digest).close()
    style = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in STYLES)
    context = {
        "session": session,
        "replays": replays,
        "rows": rows,
        "omissions": omissions,
        "now": timezone.now(),
        "style": style,
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    yield render_to_string("interchange/page.html", context).encode()
    # Each picture is written once, however many steps show it, and only one is ever in memory.
    for observation in pictures.values():
        jpeg = base64.b64encode(screens.jpeg(screens.image_of(observation), PICTURE_SIDE)).decode()
        picture = {"shot": observation, "jpeg": jpeg}
        yield render_to_string("interchange/page_picture.html", picture).encode()


def _cells(session: Session) -> dict[int, Cell]:
    comments = defaultdict(list)
    for comment in session.comments.filter(thread=None).prefetch_related("replies"):
        comments[comment.step].append(comment)
    return {step.index: Cell(session, step, comments[step.index]) for step in session.steps.all()}


def _text(digest: Digest) -> str:
    with blobs.open_blob(digest) as blob:
        text = blob.read(MAX_DUMP_BYTES).decode(errors="replace")
        return f"{text}\n[The rest is left out.]" if blob.read(1) else text
