import re

from playwright.sync_api import expect

from tests.support.browser import Tester
from tests.support.farm import running_farm

PHONE = "sim:api=28,size=412x892,dpi=160"


def test_record_on_one_workers_device_and_replay_on_anothers(page, tmp_path):
    with running_farm(tmp_path, s3=True) as farm:
        # All at once, on a database that has no tables yet.
        parts = web, near, far = [
            farm.web(wait=False),
            farm.worker("near", {"first": PHONE}, wait=False),
            farm.worker("far", {"second": PHONE}, wait=False),
        ]
        for part in parts:
            part.wait()

        tester = Tester(page, web, "first")
        assert farm.query("SELECT host FROM test_sessions_job") == [(near.host,)]
        expect(page.locator("#screen")).to_have_attribute("data-source", "h264")
        tester.sign_in()

        farm.redis.kill()
        page.get_by_role("button", name="Home").click()
        expect(page.locator("#status")).to_contain_text("connection is lost")
        expect(page.locator("#notice")).to_contain_text(re.compile("may not have arrived|not sent"))
        farm.redis.start()
        expect(page.locator("#status")).not_to_contain_text("connection is lost")

        tester.tap("Week 1 journal")
        page.get_by_role("button", name="Conditions").click()
        note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"A note"}
        tester.does(lambda: page.locator("[type=file]").set_input_files(note))
        assert "the secret “password”" in tester.titles()[4]
        assert "note.txt" in tester.titles()[-1]

        tester.finish_and_replay("second")
        expect(page.locator("tbody .badge")).to_have_text(["passed"] * 8)
        assert page.locator("tbody img").last.evaluate("img => img.decode().then(() => img.width)")

        assert [near.stop(), far.stop()] == [0, 0]
        assert farm.query("SELECT id FROM test_sessions_host WHERE is_worker") == []
        web.home.run("verify", expect=0)
        for part in parts:
            assert "Traceback" not in part.output
