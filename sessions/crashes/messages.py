"""An exception's message without what changes from one occurrence to the next."""

import re

MAX_LENGTH = 200
_READ = 2000
_VARYING = re.compile(
    r"""
      \b[a-z][a-z+]{1,15}://\S+                 # a link
    | (?<![\w.])/[^\s:,'"\])]+                  # a path
    | [\w.+-]{1,64}@[\w-]+\.[\w.]+              # an email address
    | (?<=@)\w+                                 # an object's identity
    | "(?![\w$]+(?:\.[\w$]+)+")[^"]*"           # quoted text, unless it is a class's name
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b0x[0-9a-f]+
    | (?<![\w.])-?(?=\w*\d)\w+(?:\.\d+)*        # a number, or a word with a digit in it
    | \b[0-9a-f]{7,}\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OBJECT_STATE = re.compile(r"(?<!ComponentInfo)(?<!Intent )\{[^{}]*\}")
_TAIL = re.compile(r" on path: DexPathList| \(declaration of ")
_SOURCE_LINE = re.compile(r"^\S+:\d+\] ")


def gist(message: str) -> str:
    text = _TAIL.split(_SOURCE_LINE.sub("", message[:_READ]))[0]
    text = _VARYING.sub("…", _OBJECT_STATE.sub("", text))
    return " ".join(text.split())[:MAX_LENGTH]
