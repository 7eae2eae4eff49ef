"""Sample files for apps that pick a picture, a sound or a document."""

import io
import wave

import cv2
import numpy as np

from sessions.log import blobs
from sessions.log.conditions import PushFile

SAMPLE_RATE = 8000


def samples() -> list[PushFile]:
    rows, columns = np.indices((480, 640), np.uint8)
    picture = np.dstack([rows, columns, rows ^ columns])
    files = {
        "Download/tapdeck-sample.txt": b"A sample from Tapdeck.\n",
        "Music/tapdeck-sample.wav": _tone(),
        "Pictures/tapdeck-sample.jpg": cv2.imencode(".jpg", picture)[1].tobytes(),
    }
    return [PushFile(blobs.put(data), f"/sdcard/{path}") for path, data in files.items()]


def _tone() -> bytes:
    phases = np.arange(SAMPLE_RATE) * 2 * np.pi * 440 / SAMPLE_RATE
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        sound.writeframes((np.sin(phases) * 8000).astype("<i2").tobytes())
    return file.getvalue()
