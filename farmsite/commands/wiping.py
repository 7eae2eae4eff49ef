"""Asks before a command first wipes an app's data on someone's own device."""

import argparse
import sys
from collections.abc import Sequence

from devices.errors import BadInputError
from farmsite.commands.output import progress
from sessions import farm


def add_wipe_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wipe",
        action="store_true",
        help="do not ask before first wiping the app's data on an attached device",
    )


def confirm_wiping(package: str, devices: Sequence[str]) -> None:
    for device in farm.never_wiped(package, devices):
        warning = f"Replaying wipes the data of {package} on {device}."
        if not sys.stdin.isatty():
            raise BadInputError(f"{warning} Pass --wipe to agree.")
        progress(f"{warning} Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BadInputError("Nothing was replayed.")
