"""One websocket per running session: its progress, its live screen, and a recorder's controls."""

import asyncio
import json
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer

from devices.control.interfaces import Snapshot
from devices.errors import BadInputError
from sessions.log.store import appended
from sessions.loop.feed import Frame, feed_of
from sessions.models import Session
from sessions.recording.messages import Message
from sessions.recording.recorder import recorder_of
from sessions.web import updates

POLL_SECONDS = 0.5  # other processes append without a word to this one
FRAMES_IN_FLIGHT = 2  # Daphne would buffer without end for a viewer that has stalled


class Follow(msgspec.Struct, tag="follow"):
    """Asks for progress past a position: 0 at first, and the last one seen after a reconnect."""

    after: int = 0


class FrameShown(msgspec.Struct, tag="shown"):
    pass


_decoder = msgspec.json.Decoder(Follow | FrameShown | Message)


class SessionConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    pump: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.stream: UUID = self.scope["url_route"]["kwargs"]["session_id"]
        signed_in = self.scope["user"].is_authenticated
        if not signed_in or not await Session.objects.filter(id=self.stream).aexists():
            await self.close()
            return
        self.loop = asyncio.get_running_loop()
        self.news = asyncio.Event()
        self.position = 0
        self.frame: Frame | None = None
        self.frames_in_flight = 0
        self.snapshot: Snapshot | None = None
        recorder = recorder_of(self.stream)
        self.notices_told = len(recorder.notices) if recorder else 0
        await self.accept()

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            match message := _decoder.decode(text_data or ""):
                case Follow() if self.pump is None:
                    self.position = min(max(0, message.after), 2**31 - 1)
                    self.pump = asyncio.create_task(self._pump())
                case FrameShown() | Follow():
                    self.frames_in_flight = max(0, self.frames_in_flight - 1)
                    self.news.set()
                case _:
                    self._control(message)
        except msgspec.DecodeError as error:
            await self._tell({"type": "notice", "text": f"That input was refused: {error}."})
        except BadInputError as error:
            await self._tell({"type": "notice", "text": str(error)})

    def _control(self, message: Message) -> None:
        recorder = recorder_of(self.stream)
        if recorder is None:
            raise BadInputError("This session is not being recorded here.")
        if not self._is_recording(recorder.actor):
            raise BadInputError(f"Only {recorder.actor} controls this recording.")
        recorder.submit(message)

    def _is_recording(self, actor: str) -> bool:
        return bool(self.scope["user"].get_username() == actor)

    def _wake(self) -> None:
        """Called from any thread."""
        self.loop.call_soon_threadsafe(self.news.set)

    def _hint(self, stream: UUID, **_: Any) -> None:
        if stream == self.stream:
            self._wake()

    async def _pump(self) -> None:
        appended.connect(self._hint)
        try:
            while True:
                self.news.clear()
                await self._send_frame()
                await self._send_recorder_state()
                await self._send_progress()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.news.wait(), POLL_SECONDS)
        finally:
            appended.disconnect(self._hint)
            if feed := feed_of(self.stream):
                feed.viewers.discard(self._wake)
            if recorder := recorder_of(self.stream):
                recorder.listeners.discard(self._wake)

    async def _send_frame(self) -> None:
        if (feed := feed_of(self.stream)) is None:
            return
        feed.viewers.add(self._wake)
        frame = feed.frame
        if frame and frame is not self.frame and self.frames_in_flight < FRAMES_IN_FLIGHT:
            self.frame = frame
            self.frames_in_flight += 1
            height, width = frame.image.shape[:2]
            picture = await asyncio.to_thread(lambda: frame.jpeg)
            await self.send(bytes_data=width.to_bytes(2) + height.to_bytes(2) + picture)

    async def _send_recorder_state(self) -> None:
        if (recorder := recorder_of(self.stream)) is None:
            return
        recorder.listeners.add(self._wake)
        if (snapshot := recorder.snapshot) is not self.snapshot:
            self.snapshot = snapshot
            await self._tell(updates.screen(snapshot))
        # A notice can name the characters of a password, so only the typist gets it.
        while self._is_recording(recorder.actor) and self.notices_told < len(recorder.notices):
            await self._tell({"type": "notice", "text": recorder.notices[self.notices_told]})
            self.notices_told += 1

    async def _send_progress(self) -> None:
        if update := await database_sync_to_async(updates.progress)(self.stream, self.position):
            self.position = update["position"]
            await self._tell(update)

    async def _tell(self, update: updates.Update) -> None:
        await self.send(json.dumps(update))
