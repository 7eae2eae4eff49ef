"""Carries a websocket's messages between a web process and the worker that has the device."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

from channels.layers import get_channel_layer
from redis import RedisError

LAYER = "tunnel"
PING_SECONDS = 1.0
ANSWER_SECONDS = 3.0
# The worker gives up first, so that no input lands once the page has been told of a loss.
WORKER_PATIENCE_SECONDS, WEB_PATIENCE_SECONDS = 5.0, 7.0
FAULTS = (RedisError, OSError)  # TimeoutError is among them

Message = dict[str, Any]

_PING, _END = {"type": "ping"}, {"type": "end"}


class Tunnel:
    """One end. Redis may lose messages, so they are numbered, and a gap or a silence ends it."""

    def __init__(self, channel: str, peer: str, patience: float) -> None:
        self._channel, self._peer, self._patience = channel, peer, patience
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()

    def send(self, message: Message) -> None:
        self._outbox.put_nowait(message)

    async def messages(self) -> AsyncIterator[Message]:
        """In order, and with none missing, for as long as that can be had."""
        with suppress(*FAULTS):
            for number in count():
                began = time.monotonic()
                envelope = await _receive(self._channel, self._patience)
                # If this process was frozen, what has piled up was aimed at an older screen.
                late = time.monotonic() - began > self._patience
                if late or envelope["number"] != number or envelope["message"] == _END:
                    return
                if envelope["message"] != _PING:
                    yield envelope["message"]

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator["Tunnel"]:
        writer = asyncio.create_task(self._write())
        try:
            yield self
        finally:
            self.send(_END)
            with suppress(TimeoutError):
                await asyncio.wait_for(writer, ANSWER_SECONDS)

    async def _write(self) -> None:
        with suppress(*FAULTS):  # the other end then hears nothing more, and ends the tunnel
            for number in count():
                try:
                    async with asyncio.timeout(PING_SECONDS):
                        message = await self._outbox.get()
                except TimeoutError:
                    message = _PING
                envelope = {"number": number, "message": message}
                await get_channel_layer(LAYER).send(self._peer, envelope)
                if message == _END:
                    return


@asynccontextmanager
async def dial(host: str, request: Message) -> AsyncIterator[Tunnel]:
    """The web process's end. Raises one of FAULTS if Redis or the worker does not answer."""
    async with _own_channel() as channel:
        await get_channel_layer(LAYER).group_send(host, request | {"peer": channel})
        reply = await _receive(channel, ANSWER_SECONDS)
        async with Tunnel(channel, reply["peer"], WEB_PATIENCE_SECONDS)._writing() as tunnel:
            yield tunnel


@asynccontextmanager
async def pick_up(request: Message) -> AsyncIterator[Tunnel]:
    """The worker's end."""
    async with _own_channel() as channel:
        await get_channel_layer(LAYER).send(request["peer"], {"peer": channel})
        async with Tunnel(channel, request["peer"], WORKER_PATIENCE_SECONDS)._writing() as tunnel:
            yield tunnel


@asynccontextmanager
async def _own_channel() -> AsyncIterator[str]:
    channel = await get_channel_layer(LAYER).new_channel()
    try:
        yield channel
    finally:
        with suppress(
            *FAULTS
        ):  # the layer unsubscribes only when a wait for a message is cut short
            while True:
                await _receive(channel, 0)


async def _receive(channel: str, patience: float) -> Message:
    async with asyncio.timeout(patience):
        return dict(await get_channel_layer(LAYER).receive(channel))
