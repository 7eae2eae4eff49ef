"""What a server does by itself from time to time."""

import logging
import threading
import time

from django.conf import settings
from django.db import DatabaseError, connection

from devices.errors import TapdeckError
from sessions import jobs
from sessions.farm import dispatcher
from sessions.log import deleting

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 30


def start() -> None:
    if not settings.TAPDECK_FARM:
        dispatcher.start(is_worker=False)
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def _keep_house() -> None:
    while True:
        try:
            jobs.end_abandoned()
            jobs.watch_over()
            deleting.reclaim()
        except (DatabaseError, OSError, TapdeckError):
            logger.exception("Housekeeping failed, and will be tried again")
        connection.close()
        time.sleep(INTERVAL_SECONDS)
