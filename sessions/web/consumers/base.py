import asyncio
from contextlib import suppress
from importlib import import_module
from typing import Any
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.db import DatabaseError
from django.http import HttpRequest

from sessions.models import Session
from sessions.web.access import TEST

RECHECK_SECONDS = 2.0


class SessionSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Lets in signed-in users, and sends whatever is new each time that it is woken."""

    poll_seconds: float
    admitted = may_test = False
    _pump: asyncio.Task[None] | None = None
    _guard: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first wait for the database's thread, for every touch and every frame.
        if message["type"] != "websocket.receive":
            await super().dispatch(message)
        elif self.admitted:
            await self.websocket_receive(message)

    async def connect(self) -> None:
        self.stream: UUID = self.scope["url_route"]["kwargs"]["session_id"]
        self.loop = asyncio.get_running_loop()
        self.news = asyncio.Event()
        self.admitted, self.may_test = await database_sync_to_async(self._rights)()
        if self.admitted:
            await self.accept()
            self._guard = asyncio.create_task(self._keep_checking())
        else:
            await self.close()

    async def disconnect(self, code: int) -> None:
        for task in filter(None, (self._pump, self._guard)):
            task.cancel()

    def start(self) -> None:
        self._pump = self._pump or asyncio.create_task(self._run())

    def wake(self) -> None:
        """From any thread."""
        self.loop.call_soon_threadsafe(self.news.set)

    async def send_news(self) -> None:
        raise NotImplementedError

    def leave(self) -> None:
        raise NotImplementedError

    def _rights(self) -> tuple[bool, bool]:
        """Whether the user may watch, and test. The scope only knows how things stood at first."""
        request, engine = HttpRequest(), import_module(settings.SESSION_ENGINE)
        request.session = engine.SessionStore(self.scope["session"].session_key)
        user = auth.get_user(request)
        admitted = user.is_authenticated and Session.objects.filter(id=self.stream).exists()
        return admitted, admitted and user.has_perm(TEST)

    async def _keep_checking(self) -> None:
        """Any change of rights closes the socket. The page reconnects with what is left."""
        rights = self.admitted, self.may_test
        with suppress(DatabaseError):
            while await database_sync_to_async(self._rights)() == rights:
                await asyncio.sleep(RECHECK_SECONDS)
        self.admitted = False  # whether or not the other end agrees to close
        if self._pump:
            self._pump.cancel()
        await self.close()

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
