import asyncio
from types import SimpleNamespace

from farmsite import metering

MESSAGE = {"type": "websocket.receive", "text": "{}"}


def test_each_window_takes_its_limit_less_what_still_waits(monkeypatch):
    monkeypatch.setattr(metering, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    inbox, closings = asyncio.Queue(), []
    meter = metering.Meter(inbox, lambda: closings.append(1))
    for _ in range(metering.MAX_MESSAGES):
        meter.put_nowait(MESSAGE)
    inbox.get_nowait()
    clock.monotonic = lambda: metering.WINDOW_SECONDS + 1
    meter.put_nowait(MESSAGE)
    assert (inbox.qsize(), closings) == (metering.MAX_MESSAGES, [])
    for message in (MESSAGE, MESSAGE, {"type": "websocket.disconnect"}):
        meter.put_nowait(message)
    assert (inbox.qsize(), closings) == (metering.MAX_MESSAGES + 1, [1])
