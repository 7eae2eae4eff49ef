import requests
from playwright.sync_api import expect

PASSWORD = "correct horse battery"


def test_an_invited_viewer_joins_makes_a_token_and_is_deactivated(home, page, chromium):
    with home.serving() as server, chromium.new_context() as elsewhere:
        guest, refusals = elsewhere.new_page(), []
        for one in (page, guest):
            one.on("console", lambda m: "Security Policy" in m.text and refusals.append(m.text))
        page.goto(server.link)
        page.goto(f"{server.url}/team/")
        page.get_by_label("Their role").select_option("viewer")
        page.get_by_role("button", name="Create link").click()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()

        guest.goto(page.evaluate("navigator.clipboard.readText()"))
        guest.locator("[name=username]").fill("viewer")
        for field in guest.locator("[type=password]").all():
            field.fill(PASSWORD)
        guest.get_by_role("button", name="Join").click()
        expect(guest).to_have_url(f"{server.url}/")
        guest.goto(f"{server.url}/account/")
        guest.get_by_label("Token name").fill("CI")
        guest.get_by_role("button", name="Create token").click()
        headers = {"Authorization": f"Bearer {guest.locator('#secret').inner_text()}"}

        def api_status():
            url = f"{server.url}/api/v1/sessions"
            return requests.get(url, headers=headers, timeout=60).status_code

        assert api_status() == 200
        page.goto(f"{server.url}/team/")
        page.get_by_role("button", name="Deactivate").click()
        expect(page.get_by_text("viewer is signed out")).to_be_visible()
        assert api_status() == 401
        guest.goto(server.url)
        expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
        assert not refusals
