"""Brings Django up for a command. Imports it late, so that importing this costs nothing."""

import os

from devices.errors import TapdeckError


def load_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "farmsite.settings"
    django.setup()


def migrate() -> None:
    from django.conf import settings
    from django.core.management import call_command
    from django.db import DatabaseError

    from farmsite.home import setup_lock

    try:
        with setup_lock(settings.TAPDECK_HOME):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except DatabaseError as error:
        raise TapdeckError(f"Cannot open the database: {error}.") from error


def run_django_command(argv: list[str]) -> None:
    from django.core.management import execute_from_command_line

    load_django()
    if argv[1] not in ("migrate", "makemigrations"):
        migrate()
    execute_from_command_line(argv)
