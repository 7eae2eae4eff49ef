"""The way to one device. Output is whole, or it is an error: never short, never empty by mishap."""

import shlex
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from devices.adb.connection import Connection, connected
from devices.errors import DeviceError

TIMEOUT_SECONDS = 30.0
CHUNK = 64 * 1024  # the most that a sync packet may carry

_STATUS_MARK = b"tapdeck-status:"
_STDOUT, _STDERR, _EXIT = 1, 2, 3


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: bytes = b""  # before API 24 it is mixed into stdout

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace").replace("\r", "").strip()


class Link:
    def __init__(self, server: tuple[str, int], serial: str, name: str) -> None:
        self.name = name
        self._server = server
        self._serial = serial

    @cached_property
    def has_shell_v2(self) -> bool:
        with connected(self._server, self.name, TIMEOUT_SECONDS) as connection:
            connection.request(f"host-serial:{self._serial}:features")
            return "shell_v2" in connection.read_string_block().split(",")

    @contextmanager
    def open(self, service: str, timeout: float = TIMEOUT_SECONDS) -> Iterator[Connection]:
        with connected(self._server, self.name, timeout) as connection:
            connection.request(f"host:transport:{self._serial}")
            connection.request(service)
            yield connection

    def run(self, *words: object, timeout: float = TIMEOUT_SECONDS) -> Result:
        """One command. Each word reaches it as it is."""
        return self.run_all([words], timeout=timeout)

    def run_all(
        self, commands: list[tuple[object, ...]], *, timeout: float = TIMEOUT_SECONDS
    ) -> Result:
        """Several commands in one round trip. The status is the last one's."""
        script = "; ".join(shlex.join(map(str, words)) for words in commands)
        if self.has_shell_v2:
            return self._shell_v2(script, timeout)
        data = self.read_all(f"shell:{script}; echo {_STATUS_MARK.decode()}$?", timeout)
        output, mark, status = data.rpartition(_STATUS_MARK)
        if not (mark and status.strip().isdigit()):
            raise self._cut_off()
        return Result(int(status), output)

    def read_all(self, service: str, timeout: float = TIMEOUT_SECONDS) -> bytes:
        with self.open(service, timeout) as connection, connection.conn.makefile("rb") as stream:
            return bytes(stream.read())

    def push(self, source: IO[bytes], path: str) -> None:
        with self.open("sync:") as connection:
            _send(connection, b"SEND", f"{path},{stat.S_IFREG | 0o644}".encode())
            while chunk := source.read(CHUNK):
                _send(connection, b"DATA", chunk)
            connection.conn.sendall(struct.pack("<4sI", b"DONE", int(time.time())))
            self._sync_reply(connection, path)

    def pull(self, path: str, target: IO[bytes]) -> None:
        with self.open("sync:") as connection:
            _send(connection, b"RECV", path.encode())
            while (chunk := self._sync_reply(connection, path)) is not None:
                target.write(chunk)

    def _shell_v2(self, script: str, timeout: float) -> Result:
        parts: dict[int, list[bytes]] = {_STDOUT: [], _STDERR: []}
        with (
            self.open(f"shell,v2,raw:{script}", timeout) as connection,
            connection.conn.makefile("rb") as stream,
        ):
            while len(header := stream.read(5)) == 5:
                kind, length = struct.unpack("<BI", header)
                data = stream.read(length)
                if kind == _EXIT and data:
                    return Result(data[0], b"".join(parts[_STDOUT]), b"".join(parts[_STDERR]))
                parts.setdefault(kind, []).append(data)
        raise self._cut_off()

    def _sync_reply(self, connection: Connection, path: str) -> bytes | None:
        kind, length = struct.unpack("<4sI", connection.read_exact(8))
        if kind == b"FAIL":
            raise DeviceError(f"{self.name} refused {path}: {connection.read_string(length)}.")
        return bytes(connection.read_exact(length)) if kind == b"DATA" else None

    def _cut_off(self) -> DeviceError:
        return DeviceError(f"{self.name} disconnected in the middle of a command.")


def _send(connection: Connection, kind: bytes, data: bytes) -> None:
    # adbutils' own sync uses send(), which may drop bytes on a socket that has a timeout.
    connection.conn.sendall(struct.pack("<4sI", kind, len(data)) + data)
