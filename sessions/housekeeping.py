"""What a server does by itself from time to time."""

import threading
import time

from django.conf import settings
from django.db import connection

from sessions import jobs
from sessions.farm import dispatcher
from sessions.farm.chores import surviving
from sessions.log import deleting

INTERVAL_SECONDS = 30


def start() -> None:
    if not settings.TAPDECK_FARM:
        dispatcher.start(is_worker=False)
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def _keep_house() -> None:
    while True:
        with surviving("Housekeeping"):
            jobs.end_abandoned()
            jobs.watch_over()
            deleting.reclaim()
        connection.close()
        time.sleep(INTERVAL_SECONDS)
