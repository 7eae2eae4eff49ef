"""Asks before a command first wipes an app's data on someone's own device."""

import argparse
from collections.abc import Sequence

from farmsite.commands.consent import confirm
from sessions import farm


def add_wipe_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wipe",
        action="store_true",
        help="do not ask before first wiping the app's data on an attached device",
    )


def confirm_wiping(package: str, devices: Sequence[str]) -> None:
    at_risk = farm.never_wiped(package, devices)
    confirm(f"Replaying wipes the data of {package} on {device}." for device in at_risk)
