"""An `[emulator.NAME]` table of the devices file."""

from devices.providers.virtual.declaration import Declaration, Name


class EmulatorDeclaration(Declaration, frozen=True, kw_only=True):
    image: Name | None = None  # a system image's tag, such as google_apis
    gpu: Name = "swiftshader_indirect"  # it needs no display, and draws alike on every host
