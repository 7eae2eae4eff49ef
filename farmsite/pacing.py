"""Daphne takes a response as fast as it is made, and holds whatever the client has yet to read."""

import asyncio
from typing import Any

from daphne.server import Server


class PacedServer(Server):  # type: ignore[misc]
    """Makes a streamed response wait for its client, so that a download costs no memory."""

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if message["type"] == "http.response.body" and protocol.channel:
            if protocol.producer:
                await protocol.producer.wait()
            if not protocol.channel:  # the client has gone
                return
            if message.get("more_body") and not protocol.producer:
                protocol.registerProducer(_Gate(), streaming=True)
            elif protocol.producer and not message.get("more_body"):
                protocol.unregisterProducer()
        await super().handle_reply(protocol, message)


class _Gate(asyncio.Event):
    """Twisted's push producer."""

    def __init__(self) -> None:
        super().__init__()
        self.set()

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set
