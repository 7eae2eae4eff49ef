import argparse
import threading
import webbrowser

from devices.errors import TapdeckError
from farmsite import accounts, server
from farmsite.commands import following
from farmsite.commands.output import Exit, progress
from farmsite.commands.serve import announce
from sessions import jobs
from sessions.demo import tours
from sessions.log.events import Verdict
from sessions.models import Session
from sessions.replay.starting import start_replays


def add_arguments(parser: argparse.ArgumentParser) -> None:
    server.add_arguments(parser)
    parser.add_argument("--no-browser", action="store_true", help="only print the sign-in link")
    parser.add_argument("--no-serve", action="store_true", help="make the sessions, then exit")


def run(options: argparse.Namespace) -> Exit:
    if not options.no_serve:
        server.free_port(options.host, options.port)  # better refused now than after the wait
    with following.stopping_cleanly():
        recordings = _make_sessions()
    if options.no_serve:
        print("The demo's sessions are ready. `tapdeck serve` shows them.")
        return Exit.FINE
    path = accounts.sign_in_path(recordings[-1].get_absolute_url())

    def show(address: str) -> None:
        announce(address + path)
        if not options.no_browser:
            # Some browsers hold on to their caller until they exit.
            threading.Thread(target=webbrowser.open, args=[address + path], daemon=True).start()

    server.serve(options.host, options.port, show)
    return Exit.FINE


def _make_sessions() -> list[Session]:
    """Makes whatever an earlier demo has not."""
    jobs.end_abandoned()
    demo_devices = tours.declare_devices()
    recordings, replays = [], []
    for name in tours.TOURS:
        if (recording := tours.recorded(name)) is None:
            progress(f"Recording {name} on a simulated phone…")
            recording = tours.record(name, demo_devices[0], following.actor())
        recordings.append(recording)
    for recording in recordings:
        done = recording.replays.filter(state=Session.State.FINISHED).values_list(
            "device", flat=True
        )
        if devices := [device for device in demo_devices if device not in done]:
            progress(f"Replaying {recording.name} on {', '.join(devices)}…")
            replays += start_replays(recording, devices, actor=following.actor())
    following.follow(replays, each_step=False)
    for replay in replays:
        if replay.verdict == Verdict.ERROR:
            raise TapdeckError(f"The demo's replay {replay.name} met an error. {replay.reason}")
    return recordings
