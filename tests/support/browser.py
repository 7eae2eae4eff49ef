"""A person at the recorder page, with a real mouse and keyboard."""

import json

from playwright.sync_api import expect


class Tester:
    __test__ = False

    def __init__(self, page, server, device, package=None):
        self.page = page
        self.screen = None  # what the page was last told, by which we know where to point
        page.on("websocket", lambda socket: socket.on("framereceived", self._overhear))
        page.goto(server.link)
        page.get_by_role("link", name="Record a session").click()
        page.get_by_role("radio", name=f"{device} Simulated").check()
        expect(page.get_by_text("to pick from")).to_be_visible()
        if package:
            page.get_by_label("Installed app").fill(package)
        page.get_by_role("button", name="Start recording").click()
        self.steps = page.locator("#steps li")
        expect(self.steps).to_have_count(1)

    def point_at(self, name):
        def named():
            widgets = self.screen.get("widgets", []) if self.screen else []
            return [widget for widget in widgets if name.lower() in widget["name"].lower()]

        for _ in range(600):
            if (found := named()) and (
                size := self.page.locator("#overlay").get_attribute("viewBox")
            ):
                break
            self.page.wait_for_timeout(50)
        left, top, right, bottom = found[-1]["bounds"]
        box = self.page.locator("#screen").bounding_box()
        scale = box["width"] / int(size.split()[2])
        place = box["x"] + (left + right) / 2 * scale, box["y"] + (top + bottom) / 2 * scale
        self.page.mouse.move(*place)
        return place

    def open_link(self, url):
        self.page.get_by_role("button", name="Conditions").click()
        self.page.get_by_label("Deep link").fill(url)
        self.does(lambda: self.page.keyboard.press("Enter"))

    def sign_in(self):
        self.tap("Email")
        self.type("qa@example.com")
        self.tap("Password")
        self.type("tapdeck")
        self.tap("Sign in")

    def does(self, act):
        """Acts, and waits until the page shows the step as saved and the screen as settled."""
        count = self.steps.count()
        act()
        expect(self.steps).to_have_count(count + 1)
        expect(self.steps.last.locator("img[src]")).to_be_visible()
        expect(self.page.locator("#recorder[data-settled]")).to_be_visible()

    def tap(self, name):
        self.point_at(name)
        self.does(lambda: (self.page.mouse.down(), self.page.mouse.up()))

    def type(self, text):
        self.does(lambda: self.page.keyboard.type(text))

    def press(self, button):
        self.does(self.page.get_by_role("button", name=button).click)

    def titles(self):
        return self.steps.locator(".title").all_text_contents()

    def finish_and_replay(self, *devices):
        page = self.page
        page.get_by_role("button", name="Finish").click()
        page.get_by_role("link", name="Replay", exact=True).click()
        for device in devices:
            page.get_by_role("checkbox", name=f"{device} Simulated").check()
        page.get_by_role("button", name="Start replay").click()
        expect(page.locator("live-replay")).to_have_count(len(devices))
        expect(page.locator("#running")).to_have_count(0, timeout=120_000)

    def _overhear(self, frame):
        if frame[:1] == "{" and (message := json.loads(frame))["type"] == "screen":
            self.screen = message
