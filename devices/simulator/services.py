"""What can be opened on adbd: `shell`, `exec`, `sync`, and whatever listens on the device."""

import struct
from functools import partial

from devices.simulator.phone import Phone
from devices.simulator.pipes import Pipe, Service
from devices.simulator.shell import run_script

OLD_MAX_SERVICE_LENGTH = 1024
SYNC_CHUNK = 64 * 1024


def find_service(phone: Phone, name: str) -> Service | None:
    head, _, script = name.partition(":")
    kind, *options = head.split(",")
    if phone.api < 24 and (options or len(name) > OLD_MAX_SERVICE_LENGTH):
        return None
    if kind in ("tcp", "localabstract"):
        return phone.listeners.get(name)
    if kind == "sync":
        return partial(_sync, phone)
    if kind == "shell" and "v2" in options:
        return partial(_shell_v2, phone, script)
    if kind == "shell" or (kind == "exec" and phone.api >= 21):
        pty = kind == "shell" and (phone.api < 24 or "pty" in options)
        return partial(_shell, phone, script, pty)
    return None


async def _shell(phone: Phone, script: str, pty: bool, pipe: Pipe) -> None:
    async def write(data: bytes) -> None:
        await pipe.write(data.replace(b"\n", b"\r\n") if pty else data)

    await run_script(phone, script, write, write)


async def _shell_v2(phone: Phone, script: str, pipe: Pipe) -> None:
    async def write(kind: int, data: bytes) -> None:
        for start in range(0, len(data), size := 1024 * 1024 - 5):
            chunk = data[start : start + size]
            await pipe.write(struct.pack("<BI", kind, len(chunk)) + chunk)

    await write(3, bytes([await run_script(phone, script, partial(write, 1), partial(write, 2))]))


async def _sync(phone: Phone, pipe: Pipe) -> None:
    async def request() -> tuple[bytes, bytes]:
        kind, length = struct.unpack("<4sI", await pipe.read(8))
        return kind, b"" if kind == b"DONE" else await pipe.read(length)

    async def reply(kind: bytes, data: bytes = b"") -> None:
        await pipe.write(struct.pack("<4sI", kind, len(data)) + data)

    while (message := await request())[0] != b"QUIT":
        kind, path = message[0], message[1].decode(errors="replace")
        content = phone.files.get(path)
        if kind == b"STAT":
            folder = 0o40771 if path.rstrip("/") in ("/sdcard", "/data/local/tmp") else 0
            mode = folder if content is None else 0o100644
            await pipe.write(struct.pack("<4s3I", kind, mode, len(content or b""), mode and 1))
        elif kind == b"SEND":
            chunks = []
            while (message := await request())[0] == b"DATA":
                chunks.append(message[1])
            if not path.startswith(("/sdcard/", "/data/local/tmp/")):
                return await reply(b"FAIL", b"Read-only file system")
            if "full_storage" in phone.spec.quirks:
                return await reply(b"FAIL", b"No space left on device")
            phone.files[path.rpartition(",")[0]] = b"".join(chunks)
            await reply(b"OKAY")
        elif kind == b"RECV" and content is not None:
            for start in range(0, len(content), SYNC_CHUNK):
                await reply(b"DATA", content[start : start + SYNC_CHUNK])
            await reply(b"DONE")
        else:
            return await reply(b"FAIL", b"No such file or directory")
    return None
