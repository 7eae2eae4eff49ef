"""Finds a recorded widget on another screen, or says that it is not there."""

from sessions.replay.locating.deciding import Location, locate
from sessions.replay.locating.pictures import PictureLocation, locate_picture
from sessions.replay.locating.touches import is_surface, touched_widget

__all__ = [
    "Location",
    "PictureLocation",
    "is_surface",
    "locate",
    "locate_picture",
    "touched_widget",
]
