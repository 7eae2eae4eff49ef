"""The form that gives a running session followers."""

from typing import Any

from sessions.following.starting import start_followers
from sessions.models import Session
from sessions.web.forms import ReplayForm


class FollowForm(ReplayForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("mode", "bug_reports", "threshold"):
            del self.fields[name]

    def start(self, source: Session, actor: str) -> list[Session]:
        with self.starting() as apks:
            return start_followers(source, self.devices_for(source), actor, apks)
        return []
