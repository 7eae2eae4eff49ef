"""Mimic's two measures of how alike pictures are, as percentages."""

import cv2
import numpy as np

from devices.control.interfaces import Image

WIDTH = 270
FEATURES = 400
RATIO_TEST = 0.75


def reduced(image: Image) -> Image:
    stride = max(1, image.shape[1] // (2 * WIDTH))
    size = WIDTH, min(8 * WIDTH, max(WIDTH // 4, WIDTH * image.shape[0] // image.shape[1]))
    return np.asarray(cv2.resize(image[::stride, ::stride], size, interpolation=cv2.INTER_AREA))


def histogram(one: Image, other: Image) -> float:
    counts = [
        cv2.calcHist([image], [0, 1, 2], None, [8] * 3, [0, 256] * 3) for image in (one, other)
    ]
    return round(100 * float(np.minimum(*(count / count.sum() for count in counts)).sum()), 1)


def features(one: Image, other: Image) -> float:
    detector = cv2.ORB.create(FEATURES, nlevels=4, edgeThreshold=15, patchSize=15)
    first, second = (
        detector.detectAndCompute(image, np.full(image.shape[:2], 255, np.uint8))[1]
        for image in (one, other)
    )
    if first is None or second is None:
        return 100.0 if first is second else 0.0
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(first, second, k=2)
    matched = sum(len(p) < 2 or p[0].distance <= RATIO_TEST * p[1].distance for p in pairs)
    return round(100 * matched / max(len(first), len(second)), 1)
