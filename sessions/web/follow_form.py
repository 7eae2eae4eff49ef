"""The form that gives a running session followers."""

from typing import Any

from devices.errors import BadInputError
from sessions.following.starting import start_followers
from sessions.models import Session
from sessions.web.forms import ReplayForm


class FollowForm(ReplayForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("mode", "bug_reports", "threshold"):
            del self.fields[name]

    def start(self, source: Session, actor: str) -> list[Session]:
        data = self.cleaned_data
        with self.starting() as apks:
            if not (devices := [*data["devices"], *data["matrices"], *data["profiles"]]):
                raise BadInputError("Choose a device.")
            self.require_consent(source.app.package, devices)
            return start_followers(source, devices, actor, apks)
        return []
