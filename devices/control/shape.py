"""What is asked of a device's screen and settings, whatever the device."""

from msgspec import Struct

from devices.control.interfaces import Profile


class Shape(Struct, frozen=True):
    """None leaves a thing as the device has it."""

    size: tuple[int, int] | None = None
    density: int | None = None
    locale: str | None = None  # a BCP 47 tag, such as de-DE
    font_scale: float | None = None
    dark: bool | None = None

    def applied_to(self, profile: Profile) -> Profile:
        return Profile(
            profile.api,
            *(self.size or (profile.width, profile.height)),
            self.density or profile.density,
            self.locale or profile.locale,
            self.font_scale or profile.font_scale,
            profile.dark if self.dark is None else self.dark,
        )
