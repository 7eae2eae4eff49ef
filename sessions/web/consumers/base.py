import asyncio
from typing import Any
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer

from sessions.models import Session


class SessionSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Lets in signed-in users, and sends whatever is new each time that it is woken."""

    poll_seconds: float
    _pump: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first wait for the database's thread, for every touch and every frame.
        if message["type"] == "websocket.receive":
            await self.websocket_receive(message)
        else:
            await super().dispatch(message)

    async def connect(self) -> None:
        self.stream: UUID = self.scope["url_route"]["kwargs"]["session_id"]
        self.loop = asyncio.get_running_loop()
        self.news = asyncio.Event()
        signed_in = self.scope["user"].is_authenticated
        if signed_in and await Session.objects.filter(id=self.stream).aexists():
            await self.accept()
        else:
            await self.close()

    async def disconnect(self, code: int) -> None:
        if self._pump:
            self._pump.cancel()

    def start(self) -> None:
        self._pump = self._pump or asyncio.create_task(self._run())

    def wake(self) -> None:
        """From any thread."""
        self.loop.call_soon_threadsafe(self.news.set)

    async def send_news(self) -> None:
        raise NotImplementedError

    def leave(self) -> None:
        raise NotImplementedError

    async def _run(self) -> None:
        try:
            while True:
                self.news.clear()
                await self.send_news()
                poll = self.loop.call_later(self.poll_seconds, self.news.set)
                await self.news.wait()
                poll.cancel()
        finally:
            self.leave()
