"""Tells screens apart by the kinds of widget on them, whatever they say and however many."""

import hashlib

from devices.android.hierarchy import Hierarchy
from devices.control.interfaces import Window


def outline_of(window: Window, hierarchy: Hierarchy | None) -> str:
    """Also equal on two devices, if the app lays the screen out alike on both."""
    nodes = hierarchy.nodes if hierarchy else []
    kinds = {n.resource_id or n.class_name for n in nodes if n.interactive or n.editable}
    words = "\n".join([window.activity or "", *sorted(kinds)])
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12]
