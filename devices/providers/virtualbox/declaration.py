"""A `[virtualbox.NAME]` table of the devices file."""

from typing import Annotated

from msgspec import Meta

from devices.providers.virtual.declaration import Declaration


class VirtualBoxDeclaration(Declaration, frozen=True, kw_only=True):
    template: Annotated[str, Meta(min_length=1)]  # the name of a VM that has a snapshot
