"""Fastbot's selectors only resemble XPath. This gives the XPath that means the same."""

import re

from sessions.explore.rules.files import RuleFile, quoted
from sessions.explore.rules.xpaths import MAX_LENGTH, checked_xpath

# A value ends at the first single quote, so it is safe between two of them.
_TERMS = [
    re.compile(f"{name}='[^']*'") for name in ("class", "resource-id", "text", "content-desc")
]
_INDEX = re.compile(r"index=[0-9]+")
_LITERAL = re.compile(r"'[^']*'")
_FUNCTION = re.compile(r"\b(?:contains|starts-with)\s*\(")


def xpath_for(file: RuleFile, origin: str, selector: str) -> str:
    """With a notice wherever Fastbot and XPath disagree about it."""
    if len(selector) > MAX_LENGTH:
        return checked_xpath(selector)
    needs_all = "and" in selector and selector.count("=") > 1  # even the one in “android”
    found = (term.search(selector) for term in ([*_TERMS, _INDEX] if needs_all else _TERMS))
    terms = [f"@{term[0]}" for term in found if term and not term[0].endswith("=''")]
    if not terms or _FUNCTION.search(_LITERAL.sub("", selector)):
        xpath = checked_xpath(selector)
        file.note(origin, "Fastbot would not understand its selector, so it is read as XPath.")
        return xpath
    connective = " and " if needs_all else " or "
    xpath = checked_xpath(f"//*[{connective.join(terms)}]")
    if _remainder(selector, terms) != _remainder(xpath, terms):
        file.note(origin, f"As in Fastbot, its selector means {quoted(xpath, MAX_LENGTH)}.")
    return xpath


def _remainder(xpath: str, terms: list[str]) -> str:
    for term in terms:
        xpath = xpath.replace(term, "", 1)
    return "".join(xpath.split())
