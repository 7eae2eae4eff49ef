"""Reads the files that `locate` and `diff` are given."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import UnidentifiedImageError

from devices.android.hierarchy import MAX_BYTES, Hierarchy, parse_hierarchy
from devices.control.interfaces import Image
from devices.errors import BadInputError
from devices.files import read_text

MAX_MEGAPIXELS = 50


def read_hierarchy(path: Path) -> Hierarchy:
    xml = read_text(path, limit=MAX_BYTES)
    try:
        return parse_hierarchy(xml)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from error


def read_image(path: Path) -> Image:
    Pillow.MAX_IMAGE_PIXELS = None  # our own limit is lower, and says more
    try:
        with Pillow.open(path, formats=["PNG", "JPEG", "WEBP", "BMP"]) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 10**6:
                raise BadInputError(f"{path} is past the limit of {MAX_MEGAPIXELS} megapixels.")
            if picture.format != "PNG":
                return np.ascontiguousarray(np.asarray(picture.convert("RGB"))[:, :, ::-1])
            picture.verify()  # or libpng would print its own complaint about a damaged file
        # OpenCV decodes straight into our channel order, and lets other threads run meanwhile.
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if image is None:
            raise BadInputError(f"Cannot read {path}: the picture is damaged.")
        return np.asarray(image)
    except UnidentifiedImageError as error:
        raise BadInputError(
            f"{path} is not a PNG, JPEG, WebP or BMP picture. A screenshot saved through "
            "`adb shell` or PowerShell's > is corrupted on the way: use `adb pull`."
        ) from error
    except (OSError, SyntaxError, ValueError, IndexError, cv2.error) as error:
        raise BadInputError(
            f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}."
        ) from error
