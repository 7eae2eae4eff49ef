"""The raw output of `screencap`."""

import struct

import cv2
import numpy as np
from numpy.typing import NDArray

HEADER_SIZES = (12, 16)  # a colour space joins width, height and format at API 27
# Android's PixelFormat → bytes per pixel, and the way to BGR.
FORMATS = {
    1: (4, cv2.COLOR_RGBA2BGR),
    2: (4, cv2.COLOR_RGBA2BGR),
    3: (3, cv2.COLOR_RGB2BGR),
    4: (2, cv2.COLOR_BGR5652BGR),
    5: (4, cv2.COLOR_BGRA2BGR),
}


def parse_raw(data: bytes) -> NDArray[np.uint8] | None:
    """None if it is not a whole picture in a format that we know."""
    if len(data) < max(HEADER_SIZES):
        return None
    width, height, pixel_format = struct.unpack_from("<III", data)
    depth, conversion = FORMATS.get(pixel_format, (0, 0))
    header = len(data) - width * height * depth
    if header not in HEADER_SIZES or header == len(data):
        return None
    pixels = np.frombuffer(data, np.uint8, offset=header).reshape(height, width, depth)
    return np.asarray(cv2.cvtColor(pixels, conversion))


def parse_png(data: bytes) -> NDArray[np.uint8] | None:
    """Also from a terminal, which puts a CR before every LF, and may put warnings first."""
    data = data[max(0, data.find(b"\x89PNG")) :]
    if data.startswith(b"\x89PNG\r\r\n"):
        data = data.replace(b"\r\n", b"\n")
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    return None if image is None else np.asarray(image)
