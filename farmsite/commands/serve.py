import argparse

from farmsite import accounts, server
from farmsite.commands.output import Exit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    server.add_arguments(parser)


def run(options: argparse.Namespace) -> Exit:
    path = accounts.sign_in_path()
    server.serve(options.host, options.port, lambda address: announce(address + path))
    return Exit.FINE


def announce(link: str) -> None:
    print(f"Tapdeck is running; Ctrl+C stops it. Sign in with this link:\n\n  {link}\n", flush=True)
