"""Runs one simulated device on a free loopback port, until standard input closes."""

import asyncio
import os
import sys
from functools import partial

import msgspec

from devices.simulator.adbd import Transport
from devices.simulator.apps.factory import preinstall
from devices.simulator.phone import Phone
from devices.simulator.spec import Spec


async def main(spec: Spec) -> None:
    phone = Phone(spec)
    preinstall(phone)
    server = await asyncio.start_server(partial(Transport.serve, phone), "127.0.0.1", 0)
    print("{}:{}".format(*server.sockets[0].getsockname()), flush=True)
    await asyncio.to_thread(sys.stdin.buffer.read)
    os._exit(0)  # like a phone losing power: open streams get no goodbye


asyncio.run(main(msgspec.json.decode(sys.argv[1], type=Spec)))
