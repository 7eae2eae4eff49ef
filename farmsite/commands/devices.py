import argparse

import msgspec

from devices import leases
from farmsite.commands.output import Exit, add_json_option, print_json, print_table, progress
from sessions import farm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(options: argparse.Namespace) -> Exit:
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
