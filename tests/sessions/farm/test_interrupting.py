from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from sessions import jobs
from sessions.farm import hosts, queue
from sessions.log.events import App, SessionStarted
from sessions.models import Session


@pytest.mark.django_db(transaction=True)
def test_jobs_are_cancelled_though_ctrl_c_cut_a_query_short():
    def write_elsewhere():
        hosts.renew()
        connection.close()

    started = SessionStarted("recording", "tour", "phone", App("org.example"))
    queue.add([queue.Order(started) for _ in range(3)], "tester")
    (unfinished := connection.cursor()).execute(f"SELECT id FROM {Session._meta.db_table}")
    assert unfinished.fetchone()
    with ThreadPoolExecutor() as pool:
        pool.submit(write_elsewhere).result()
    jobs.cancel_submitted()
    assert set(Session.objects.values_list("state", flat=True)) == {"cancelled"}
