import argparse

import msgspec

from devices import leases
from farmsite.commands.output import Exit, add_json_option, print_json, print_table, progress
from sessions import farm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=["setup"], help="setup fetches scrcpy's server, and checks it"
    )
    add_json_option(parser)


def run(options: argparse.Namespace) -> Exit:
    return _set_up(options) if options.action else _list(options)


def _set_up(options: argparse.Namespace) -> Exit:
    file = farm.catalogue().scrcpy
    if file.problem:
        progress("Fetching scrcpy's server…")
        file.download()
    if options.json:
        print_json({"path": str(file.path), "sha256": file.sha256})
    else:
        print(f"scrcpy's server is at {file.path}, and its SHA-256 is right.")
    return Exit.FINE


def _list(options: argparse.Namespace) -> Exit:
    holders = leases.holders()
    devices = [
        (device, holders.get(device.identity or "")) for device in farm.catalogue().listings()
    ]
    if options.json:
        print_json(
            [
                {
                    "name": device.name,
                    "provider": device.provider,
                    "model": device.model,
                    "profile": msgspec.to_builtins(device.profile),
                    "problem": device.problem or None,
                    "holder": holder,
                }
                for device, holder in devices
            ]
        )
    elif devices:
        print_table(
            ["NAME", "PROVIDER", "MODEL", "PROFILE", "STATE"],
            [
                (d.name, d.provider, d.model, d.profile or "", d.problem or holder or "free")
                for d, holder in devices
            ],
        )
    else:
        progress("No devices. Attach one with USB debugging on, or run `tapdeck demo`.")
    return Exit.FINE
