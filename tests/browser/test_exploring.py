from playwright.sync_api import expect

from tests.support.notes import PHONE


def test_an_exploration_is_started_watched_stopped_and_its_graph_is_walked(home, page):
    home.declare(phone=PHONE)
    with home.serving() as server:
        page.goto(server.link)
        page.get_by_role("link", name="Explore an app").click()
        page.get_by_role("checkbox", name="phone Simulated").check()
        expect(page.get_by_text("to pick from")).to_be_visible()
        page.get_by_role("radio", name="Random").check()
        page.get_by_label("Unit").select_option("minutes")
        page.get_by_role("button", name="Start exploring").click()
        expect(page.locator("canvas[data-source]")).to_be_visible()
        expect(page.locator(".latest a")).to_be_visible()
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("link", name="Replay", exact=True)).to_be_visible()

        page.get_by_role("link", name="Graph").click()
        first = page.get_by_role("link", name="Screen 1: SignIn")
        expect(page.locator(".world[transform]")).to_be_visible()
        start = first.bounding_box()
        page.mouse.move(start["x"] + 30, start["y"] + 30)
        page.mouse.down()
        page.mouse.move(start["x"] + 80, start["y"] + 30)
        page.mouse.up()
        assert round(first.bounding_box()["x"] - start["x"], -1) == 50
        assert "screen=" not in page.url
        page.locator(".canvas").press("-")
        assert first.bounding_box()["width"] < start["width"]

        first.press("Enter")
        expect(page.locator("#widgets")).to_contain_text("The email field")
        page.get_by_role("link", name="First at step 1").click()
        expect(page.locator("#step header h2")).to_contain_text("Launch")
