"""An idle server's memory, and the time to `--help`. Run: python -m tests.benchmarks.footprint"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import requests

from tests.support.home import Home

HELP_SECONDS = 0.3
IDLE_MEGABYTES = 200
IDLE_SECONDS = 5
ROUNDS = 11
VISITED = "/", "/inbox/", "/crashes/", "/devices/", "/record/"


def timed(*command):
    """Medians, of the time that passes and of CPU time."""
    runs = []
    for _ in range(ROUNDS):
        began, cpu = time.monotonic(), children_cpu()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        runs.append((time.monotonic() - began, children_cpu() - cpu))
    return [median(column) for column in zip(*runs, strict=True)]


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report_idle(name, server):
    process = psutil.Process(server.process.pid)
    cpu = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    share = (sum(process.cpu_times()[:2]) - cpu) / IDLE_SECONDS
    family = [process, *process.children(recursive=True)]
    resident = sum(member.memory_info().rss for member in family) / 2**20
    sign = "<" if resident < IDLE_MEGABYTES else "MISSES"
    print(f"{name:32} {resident:.0f} MB {sign} {IDLE_MEGABYTES} MB  {share:.1%} of a core")


def main():
    bare, _ = timed(sys.executable, "-c", "")
    seconds, cpu = timed(Path(sys.executable).with_name("tapdeck"), "--help")
    sign = "<" if seconds < HELP_SECONDS else "MISSES"
    print(
        f"{'tapdeck --help':32} {seconds:.2f} s {sign} {HELP_SECONDS} s"
        f"  {cpu:.2f} s of CPU; Python alone takes {bare:.2f} s"
    )
    with tempfile.TemporaryDirectory() as folder, Home(folder).serving() as server:
        report_idle("A server, just started", server)
        with requests.Session() as visitor:
            visitor.get(server.link)
            for path in VISITED:
                assert visitor.get(server.url + path, allow_redirects=False).status_code == 200
        report_idle("After showing its main pages", server)


if __name__ == "__main__":
    main()
