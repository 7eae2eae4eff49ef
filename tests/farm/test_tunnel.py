import asyncio

import pytest
from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from redis import Redis

from sessions.web.consumers import tunnel

pytestmark = pytest.mark.xdist_group("farm")


@pytest.fixture(autouse=True)
def _layer(services, settings):
    backend = "channels_redis.pubsub.RedisPubSubChannelLayer"
    config = {"hosts": [services.redis.url], "prefix": "test:"}
    settings.CHANNEL_LAYERS = {tunnel.LAYER: {"BACKEND": backend, "CONFIG": config}}


@async_to_sync
async def heard(speak):
    """What reaches a worker."""
    layer = get_channel_layer(tunnel.LAYER)
    await layer.group_add("host", door := await layer.new_channel("door"))

    async def listen():
        async with tunnel.pick_up(await layer.receive(door)) as line:
            return [message["n"] async for message in line.messages()]

    listener = asyncio.create_task(listen())
    async with tunnel.dial("host", {}) as line:
        await speak(line, layer)
    return await listener


def test_messages_arrive_in_order_and_leave_nothing_in_redis(services):
    async def speak(line, layer):
        for n in range(500):
            line.send({"n": n})

    assert heard(speak) == list(range(500))
    with Redis.from_url(services.redis.url) as redis:
        assert redis.keys("test:*") == []


def test_nothing_is_delivered_after_a_lost_message(monkeypatch):
    async def speak(line, layer):
        send = layer.send

        async def lossy(channel, envelope):
            if envelope["message"] != {"n": 2}:
                await send(channel, envelope)

        monkeypatch.setattr(layer, "send", lossy)
        for n in range(5):
            line.send({"n": n})

    assert heard(speak) == [0, 1]
