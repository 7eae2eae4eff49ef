"""What every kind of device offers."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from devices.control.device import Device
from devices.control.interfaces import Profile


@dataclass(frozen=True)
class Listing:
    name: str
    provider: str
    model: str = ""
    profile: Profile | None = None
    problem: str = ""  # why it cannot be used now
    identity: str | None = None  # unknown until it is running


class Provider(Protocol):
    def listings(self) -> list[Listing]: ...

    def check(self, name: str) -> bool:
        """Whether the name is one of ours. Raises if it is, but cannot be used."""

    def open(self, name: str) -> AbstractContextManager[Device]: ...

    def close(self) -> None:
        """Stop whatever this provider started."""
