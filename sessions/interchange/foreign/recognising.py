"""Tells which tool made a folder or a file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import webencodings

from devices.android.geometry import Geometry
from sessions.interchange.bundle.layout import RefusedError
from sessions.interchange.foreign import opening
from sessions.interchange.foreign.account import Item
from sessions.interchange.foreign.folder import Folder, key_of
from sessions.interchange.foreign.readers import (
    ape,
    console,
    droidbot,
    getevent,
    kea2,
    monkey_script,
)

HEAD_BYTES = 256 * 1024
MAX_CANDIDATES = 200


@dataclass(frozen=True)
class Tool:
    name: str
    kind: Literal["recording", "exploration"]
    read: Callable[[Folder, Geometry], Iterator[Item]]


@dataclass(frozen=True)
class ForeignRun:
    tool: Tool
    folder: Folder


APE = Tool("Ape", "exploration", ape.read)
DROIDBOT = Tool("DroidBot", "exploration", droidbot.read)
FASTBOT = Tool("Fastbot", "exploration", console.read)
KEA2 = Tool("Kea2", "exploration", kea2.read)
MONKEY = Tool("Monkey", "exploration", console.read)
SCRIPT = Tool("Monkey", "recording", monkey_script.read)
GETEVENT = Tool("getevent", "recording", getevent.read)

# The files that mark a run's folder.
MARKS = (
    (DROIDBOT, r"utg\.js|events/event_[^/]*\.json"),
    (APE, "|".join(map(re.escape, ape.FILES))),
    (KEA2, re.escape(kea2.STEPS)),
)
# What a file holds, and the name under which its reader looks for it. The first that fits counts.
SIGNS = (
    (DROIDBOT, droidbot.GRAPH, r"^var utg ?="),
    (APE, ape.TIMELINE, r"^var items = new vis\.DataSet"),
    (APE, ape.GRAPH, r"^var nodes = new vis\.DataSet"),
    (APE, ape.PRODUCED, r"^(produce|consume) \d+ \w"),
    (APE, ape.HISTORY, r'^\d+ \{.*"actionType"'),
    (APE, ape.OLD_EVENTS, r"^\d{13} (touch ACTION_|start \S+ \S|throttle \d)"),
    (APE, ape.OLD_ACTIONS, r"^\d+ [A-Z_]+ \d+ Rect\("),
    (KEA2, kea2.STEPS, r'^\{.*"MonkeyStepsCount"'),
    (FASTBOT, console.LOG, r"^\[Fastbot\]|^\[\d{13}\] "),
    (MONKEY, console.LOG, r"^:(Monkey: seed=|Sending \w|Switch: )"),
    (FASTBOT, console.DUMP, r"^// (CRASH|ANR): \S+ \(pid \d+\) \(dump time"),
    (SCRIPT, monkey_script.SCRIPT, rf"^start data >>|^({monkey_script.USUAL})\("),
    (GETEVENT, getevent.TRACE, getevent.SIGN),
)
RULES = r"(.*/)?(max\.[a-z.]+|a[wb]l\.strings|ape\.(xpath.*|properties|strings))"
_LOOSE = r"([^/]+/)*[^/.]*(\.(log|txt|out|script|mks|monkey)|\.[^/]*\.(log|txt))?"


def in_file(path: Path, *, alone: bool) -> ForeignRun:
    """Unless it is `alone`, the files beside it may belong to its run."""
    own = Folder(_stem(path.name), {key_of(path.name): path})
    beside = own if alone else opening.around(path)
    sign = _sign_of(path)
    marked = [tool for tool, root in _marked(beside) if not root]
    if marked and (sign is None or sign[1] == console.DUMP):
        return ForeignRun(marked[0], beside)
    if sign is None:
        raise _unknown(own, path.name)
    tool, name = sign
    if name == console.DUMP and (logs := [r for r in _logs(beside) if r.tool is FASTBOT]):
        return _only(logs)
    # Under its usual name it is part of a folder. Under another it may lie among anything.
    is_part = key_of(path.name) in (name, *ape.FILES) and tool in dict(MARKS)
    files = beside.files if is_part or tool is FASTBOT else {}
    return ForeignRun(tool, Folder(beside.name if is_part else own.name, files | {name: path}))


def in_folder(folder: Folder) -> ForeignRun:
    runs = [ForeignRun(tool, folder.within(root)) for tool, root in _marked(folder)]
    if runs := runs or _logs(folder):
        return _only(runs)
    if dumps := folder.named(rf"(.*/)?{re.escape(console.DUMP)}"):
        return _only(
            [ForeignRun(FASTBOT, folder.within(d.removesuffix(console.DUMP))) for d in dumps]
        )
    raise _unknown(folder, folder.name)


def _marked(folder: Folder) -> Iterator[tuple[Tool, str]]:
    for tool, mark in MARKS:
        found = map(re.compile(rf"(.*/|)(?:{mark})").fullmatch, folder.files)
        yield from ((tool, root) for root in sorted({match[1] for match in found if match}))


def _logs(folder: Folder) -> list[ForeignRun]:
    """Those that users name as they like."""
    runs = []
    for name in folder.named(_LOOSE)[:MAX_CANDIDATES]:
        sign = _sign_of(path := folder.files[name])
        if sign and sign[1] != console.DUMP:
            root, slash, base = name.rpartition("/")
            beside = folder.within(root + slash).files if sign[0] is FASTBOT else {}
            runs.append(ForeignRun(sign[0], Folder(_stem(base), beside | {sign[1]: path})))
    return runs


def _sign_of(path: Path) -> tuple[Tool, str] | None:
    with path.open("rb") as file:
        head, _ = webencodings.decode(file.read(HEAD_BYTES), "utf-8")
    head = "\n".join(" ".join(line[:4000].split()) for line in head.splitlines())
    return next(((t, name) for t, name, sign in SIGNS if re.search(sign, head, re.M)), None)


def _only(runs: list[ForeignRun]) -> ForeignRun:
    if len(runs) > 1:
        names = ", ".join(run.folder.name for run in runs[:5]) + ", …" * (len(runs) > 5)
        raise RefusedError(f"it holds {len(runs)} runs ({names}). Import one at a time.")
    return runs[0]


def _stem(name: str) -> str:
    return Path(name).stem.removesuffix(".monkey")


def _unknown(folder: Folder, name: str) -> RefusedError:
    if folder.named(r"(.*/)?streams/[\da-f-]{36}\.jsonl"):  # Safari unpacks what it downloads
        return RefusedError(
            f"“{name}” is a bundle that has been unpacked. Zip the folder, and import the zip file."
        )
    if folder.named(RULES):
        return RefusedError(
            f"“{name}” holds rules for an explorer, and no actions. "
            "Explore by them with `tapdeck explore --rules`."
        )
    return RefusedError(
        f"“{name}” is not a bundle, and holds no events of Ape, DroidBot, Fastbot, Kea2, Monkey "
        "or getevent."
    )
