"""A session's progress, and a recorder's controls."""

import json
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec
from channels.db import database_sync_to_async

from devices.control.interfaces import Snapshot
from devices.errors import BadInputError
from sessions.log.store import appended
from sessions.recording.messages import LetGo, Message, Pointed
from sessions.recording.recorder import controlled_recorder, recorder_of
from sessions.web import updates
from sessions.web.consumers.base import SessionSocket


class Follow(msgspec.Struct, tag="follow"):
    """Asks for progress past a position: 0 at first, and the last one seen after a reconnect."""

    after: int = 0


_decoder = msgspec.json.Decoder(Follow | Message)


class ControlConsumer(SessionSocket):
    poll_seconds = 0.5  # other processes append without a word to this one
    position = notices_told = 0
    snapshot: Snapshot | None = None
    is_touching = False

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            if isinstance(message := _decoder.decode(text_data or ""), Follow):
                self._follow(message.after)
            elif self.may_test:
                self._submit(message)
            else:
                raise BadInputError("Viewers can watch a device, but not control it.")
        except msgspec.DecodeError as error:
            await self._tell({"type": "notice", "text": f"That input was refused: {error}."})
        except BadInputError as error:
            await self._tell({"type": "notice", "text": str(error)})

    async def send_news(self) -> None:
        await self._send_recorder_state()
        if update := await database_sync_to_async(updates.progress)(self.stream, self.position):
            self.position = update["position"]
            await self._tell(update)

    def leave(self) -> None:
        appended.disconnect(self._hint)
        if recorder := recorder_of(self.stream):
            recorder.listeners.discard(self.wake)
        if self.is_touching:
            with suppress(BadInputError):
                self._submit(LetGo())

    def _follow(self, after: int) -> None:
        recorder = recorder_of(self.stream)
        self.position = min(max(0, after), 2**31 - 1)
        self.notices_told = len(recorder.notices) if recorder else 0
        appended.connect(self._hint)
        self.start()

    def _submit(self, message: Message) -> None:
        controlled_recorder(self.stream, self.scope["user"].get_username()).submit(message)
        if isinstance(message, Pointed):
            self.is_touching = message.phase != "up"

    def _hint(self, stream: UUID, **_: Any) -> None:
        if stream == self.stream:
            self.wake()

    async def _send_recorder_state(self) -> None:
        if (recorder := recorder_of(self.stream)) is None:
            return
        recorder.listeners.add(self.wake)
        if (snapshot := recorder.snapshot) is not self.snapshot:
            self.snapshot = snapshot
            await self._tell(updates.screen(snapshot))
        # A notice can name the characters of a password, so only the typist gets it.
        is_typist = self.scope["user"].get_username() == recorder.actor
        while is_typist and self.notices_told < len(recorder.notices):
            await self._tell({"type": "notice", "text": recorder.notices[self.notices_told]})
            self.notices_told += 1

    async def _tell(self, update: updates.Update) -> None:
        await self.send(json.dumps(update))
