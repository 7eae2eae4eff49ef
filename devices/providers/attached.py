"""Devices that others start: those on the user's own adb server, and those in the devices file."""

import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from devices.adb.link import Link
from devices.adb.pool import ServerPool
from devices.adb.servers import UsersServer
from devices.control.device import Device
from devices.control.fast.server_file import ServerFile
from devices.control.journal import FOLDER, clean_profile
from devices.declarations import AttachedDevice
from devices.errors import BadInputError, DeviceError
from devices.providers.provider import Fence, Listing, unfenced
from devices.providers.resetting import run_reset
from devices.providers.sightings import Facts, Sighting

ADVICE = {
    "unauthorized": "has not allowed this computer. Accept the USB debugging prompt on it.",
    "offline": "is offline. Reconnect it, or run `adb reconnect offline`.",
    "no permissions": "is closed to this user. Add a udev rule for it.",
    "absent": "is not among the devices of your adb server. Plug it in, or correct its serial.",
}
POLL_SECONDS = 0.25
CONNECTED = "connected"


@dataclass(frozen=True)
class Route:
    """One way to a device, which may have several."""

    name: str
    target: AttachedDevice
    declared: bool

    @cached_property
    def place(self) -> str:
        """The same for each spelling of one address, and different on each host."""
        place = self.target.serial or self.target.address
        if console := re.fullmatch(r"emulator-(\d+)", place):
            place = f"localhost:{int(console[1]) + 1}"
        place = re.sub(r"^(127\.0\.0\.1|\[::1\]):", "localhost:", place.lower())
        return f"{socket.gethostname()}/{place}"


class Attached:
    def __init__(
        self,
        home: Path,
        pool: ServerPool,
        scrcpy: ServerFile,
        declared: Callable[[], dict[str, AttachedDevice]],
    ) -> None:
        self._home = home
        self._pool = pool
        self._scrcpy = scrcpy
        self._declared = declared
        self._server = UsersServer() if _is_wanted() else None
        self._sightings: dict[Route, Sighting] = {}
        self._resetting: set[str] = set()

    def listings(self) -> list[Listing]:
        listings, trouble = self._survey()
        if trouble:
            listings.append(Listing("adb", "attached", problem=str(trouble)))
        by_identity: dict[str, Listing] = {}
        for listing in sorted(listings, key=lambda one: (not one.shared, bool(one.problem))):
            by_identity.setdefault(listing.identity or listing.name, listing)
        return list(by_identity.values())

    def listing(self, name: str) -> Listing | None:
        """Also by a name that `listings` leaves out, as another for the same device."""
        listings, trouble = self._survey(wanted=name)
        listing = next((listing for listing in listings if listing.name == name), None)
        if trouble and not listing:
            raise trouble
        return listing

    def start(self, name: str) -> None:
        self._device(self._route(name))

    def clean(self, name: str, fence: Fence = unfenced) -> list[str]:
        """Without a reset command, only what a session changed is put back, by its journal."""
        route = self._route(name)
        if not route.target.reset:
            self.start(name)
            return []
        self._resetting.add(name)
        try:
            self._pool.release(route.target.address)
            fence()
            run_reset(name, route.target, self._home)
            self._await_boot(route)
            (sighting := self._sighting(route)).wait(fully=True)
            sighting.refresh(CONNECTED, urgently=True)
            sighting.wait(fully=True)
        finally:
            self._resetting.discard(name)
        return [f"Reset {name} with its reset command"]

    def stop(self, name: str) -> None:
        """It is not ours to stop."""

    def health(self, name: str) -> str:
        try:
            self._link(self._route(name)).ping()
        except DeviceError as error:
            return str(error)
        return ""

    @contextmanager
    def open(self, name: str) -> Iterator[Device]:
        device = self._device(self._route(name))
        if (listing := self.listing(name)) and listing.identity:
            device.identity = listing.identity
        yield device

    def close(self) -> None:
        self._sightings.clear()

    def _route(self, name: str) -> Route:
        if target := self._declared().get(name):
            return Route(name, target, declared=True)
        return Route(name, AttachedDevice(serial=name), declared=False)

    def _users_server(self) -> UsersServer:
        if self._server is None:
            raise DeviceError("TAPDECK_ATTACHED=0 keeps Tapdeck away from your adb server.")
        self._server.ensure_running()
        return self._server

    def _link(self, route: Route) -> Link:
        if route.target.address:
            return self._pool.link(route.target.address, route.name)
        server = self._users_server()
        if problem := _problem(route.name, server.states().get(route.target.serial, "absent")):
            raise DeviceError(problem)
        return server.link(route.target.serial, route.name)

    def _device(self, route: Route) -> Device:
        return Device(self._link(route), self._scrcpy)

    def _await_boot(self, route: Route) -> None:
        deadline = time.monotonic() + route.target.reset_timeout
        while True:
            try:
                self._device(route)
                return
            except DeviceError as error:
                if time.monotonic() > deadline:
                    raise DeviceError(
                        f"{route.name} is not back from its reset. {error}"
                    ) from error
            time.sleep(POLL_SECONDS)

    def _sighting(self, route: Route) -> Sighting:
        return self._sightings.setdefault(route, Sighting(route.name, partial(self._probe, route)))

    def _probe(self, route: Route) -> Facts:
        device = self._device(route)
        if route.declared and not device.serial_number:
            device.identity = route.place  # a reset would change its fingerprint
        profile = clean_profile(device, self._home / FOLDER)
        return Facts(device.model, profile, device.identity, device.fingerprint)

    def _survey(self, wanted: str = "") -> tuple[list[Listing], DeviceError | None]:
        """Every route, declared ones first, and what is wrong with the user's server."""
        declared = self._declared()
        routes = [Route(name, target, True) for name, target in declared.items()]
        states, connections, trouble = {}, {}, None
        if wanted not in declared or declared[wanted].serial:
            try:
                states = (server := self._users_server()).states()
                connections = server.connections()
            except DeviceError as error:
                trouble = error
        routes += [Route(s, AttachedDevice(s), False) for s in sorted(states.keys() - declared)]
        problems = {
            route: str(trouble or _problem(route.name, states.get(route.target.serial, "absent")))
            for route in routes
            if route.target.serial and route.name not in self._resetting
        }
        asked = [r for r in routes if not problems.get(r) and r.name not in self._resetting]
        for route in asked:
            serial, sighting = route.target.serial, self._sighting(route)
            connection = connections.get(serial, "") if serial else self._connection(route)
            sighting.refresh(connection, urgently=route.name == wanted and bool(sighting.problem))
        for route in asked:
            self._sighting(route).wait(fully=route.name == wanted and not self._facts(route))
        listings = [self._listing(route, routes, problems.get(route, "")) for route in routes]
        return listings, trouble if self._server else None

    def _connection(self, route: Route) -> str:
        return CONNECTED if self._pool.is_connected(route.target.address) else ""

    def _facts(self, route: Route) -> Facts | None:
        return self._sighting(route).facts

    def _listing(self, route: Route, routes: list[Route], problem: str) -> Listing:
        problem = problem or self._sighting(route).problem
        revivable = bool(problem) and self._can_revive(route)
        listing = partial(
            Listing, route.name, "attached", shared=route.declared, revivable=revivable
        )
        if (facts := self._facts(route)) is None:
            return listing(problem=problem, identity=route.place if revivable else "")
        first = next(f for r in routes if (f := self._facts(r)) and self._is_same(route, r))
        return listing(facts.model, facts.profile, problem, first.identity)

    def _can_revive(self, route: Route) -> bool:
        return bool(route.target.reset and (route.target.address or self._server))

    def _is_same(self, route: Route, other: Route) -> bool:
        seen = self._sighting(route).fingerprints, self._sighting(other).fingerprints
        both_declared = route.declared and other.declared  # clones of one image look alike
        return route.place == other.place or not (both_declared or set.isdisjoint(*seen))


def _problem(name: str, state: str) -> str:
    if state == "device":
        return ""
    advice = (words for prefix, words in ADVICE.items() if state.startswith(prefix))
    return f"{name} {next(advice, f'is not ready: adb says “{state}”.')}"


def _is_wanted() -> bool:
    """A misspelt “no” must not put someone's own phone within reach."""
    if (value := os.environ.get("TAPDECK_ATTACHED", "").strip()) not in ("", "0", "1"):
        raise BadInputError(f"TAPDECK_ATTACHED is 0 or 1, not “{value}”.")
    return value != "0"
