"""What an app declares that it has."""

from msgspec import Struct


class Manifest(Struct, frozen=True):
    activities: tuple[str, ...] = ()  # full class names, without aliases
    links: tuple[str, ...] = ()  # a URL for each deep link
    debuggable: bool = False
