"""Runs the `tapdeck` command as a user would, on a home of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]


@dataclass
class Server:
    process: subprocess.Popen
    link: str

    @property
    def url(self):
        return self.link.partition("/sign-in/")[0]


class Home:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(exist_ok=True)
        self.env = os.environ | {"TAPDECK_HOME": str(path), "TAPDECK_ATTACHED": "0"}

    def run(self, *args, expect):
        command = [*MANAGE, *map(str, args)]
        result = subprocess.run(
            command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == expect, result.stdout + result.stderr
        return result

    def json(self, *args, expect=0):
        return json.loads(self.run(*args, "--json", expect=expect).stdout)

    def python(self, code):
        """What the code prints as JSON, run with Django set up."""
        return json.loads(self.run("shell", "-v0", "-c", code, expect=0).stdout)

    def declare(self, **devices):
        lines = [f"{name} = {json.dumps(spec)}" for name, spec in devices.items()]
        (self.path / "devices.toml").write_text("\n".join(["[simulated]", *lines]))

    @contextmanager
    def serving(self, *command):
        arguments = [*MANAGE, *(command or ["serve"]), "--port", "0"]
        with subprocess.Popen(
            arguments, env=self.env, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield Server(
                    process, next(line.strip() for line in process.stdout if "http" in line)
                )
            finally:
                process.terminate()
