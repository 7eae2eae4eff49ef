"""Reads Ape's files."""

from msgspec import Struct

from sessions.explore.rules.files import Pause, RuleFile, Settings, Share, Text, blaming
from sessions.explore.rules.routines import Step, Steps, read_steps, verb_for
from sessions.explore.rules.xpaths import checked_xpath
from sessions.log.rules import Handling, Routine, Rules

WITHOUT_LIMIT = 1_000_000  # times: no exploration has more steps


class Xpathlet(Struct):
    xpath: str
    actions: list[str] | None = None
    text: Text | None = None
    throttle: Pause = 0


class ActionSequence(Struct):
    actions: Steps
    prob: Share = 1


def read_properties(file: RuleFile) -> Rules:
    settings, usual = Settings(file), Rules()
    settings.switch("ape.enableXPathAction", "ape.xpath.actions")
    rate = settings.take("ape.fuzzingRate", Share, usual.disturbance_rate)
    rules = Rules(
        pause_ms=settings.take("ape.defaultGUIThrottle", Pause, usual.pause_ms),
        typing_rate=settings.take("ape.inputRate", Share, usual.typing_rate),
        disturbance_rate=rate if settings.take("ape.doFuzzing", bool, True) else 0.0,
    )
    settings.note_the_rest()
    return rules


def read_xpathlets(file: RuleFile) -> Rules:
    handlings = []
    for origin, entry in file.entries(Xpathlet):
        with blaming(origin):
            verbs = tuple(dict.fromkeys(map(verb_for, entry.actions or ())))
            handlings.append(
                Handling(
                    origin=origin,
                    xpath=checked_xpath(entry.xpath),
                    verbs=None if entry.actions is None else verbs,
                    text=None if entry.text is None else str(entry.text),
                    pause_ms=entry.throttle,
                )
            )
    return Rules(handlings=tuple(handlings))


def read_sequences(file: RuleFile) -> Rules:
    routines = (
        Routine(origin=origin, steps=steps, chance=entry.prob, times=WITHOUT_LIMIT)
        for origin, entry in file.entries(ActionSequence)
        if (steps := read_steps(file, origin, entry.actions, Step, lambda _, x: checked_xpath(x)))
    )
    return Rules(routines=tuple(routines))


READERS = {
    "ape.properties": read_properties,
    "ape.xpath": read_xpathlets,
    "ape.xpath.actions": read_sequences,
    "ape.strings": lambda file: Rules(texts=file.texts()),
}
