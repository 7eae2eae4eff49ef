"""Frame rate and touch latency in Chromium. Run: python -m tests.benchmarks.live_screen"""

import shutil
import statistics
import tempfile

from playwright.sync_api import sync_playwright

from tests.support.browser import Tester
from tests.support.home import Home

PHONE = "sim:api=30,size=720x1280,dpi=320"
LAP_BUTTON = 0.5, 0.65  # as shares of the screen
SECONDS, TOUCHES = 5, 30
# Counts frames, and times a press until the button or the count of laps below it looks different.
PROBE = """() => {
  const canvas = document.querySelector("#screen"), context = canvas.getContext("2d");
  const { width, height } = canvas;
  const area = () => context.getImageData(width * 0.54, height * 0.62, 16, height / 7).data;
  const differs = (was) => area().reduce((sum, v, n) => sum + (Math.abs(v - was[n]) > 30), 0) > 20;
  const draw = context.drawImage.bind(context);
  let pressed;
  Object.assign(window, { drawn: 0, latencies: [] });
  context.drawImage = (...parts) => {
    draw(...parts);
    window.drawn += 1;
    if (pressed && differs(pressed.area)) {
      window.latencies.push(performance.now() - pressed.at);
      pressed = null;
    }
  };
  canvas.addEventListener("pointerdown", (e) => (pressed = { at: e.timeStamp, area: area() }));
}"""


def measure(browser, channel, *, decoder):
    with tempfile.TemporaryDirectory() as folder, browser.new_context() as context:
        home = Home(folder)
        home.env["TAPDECK_CHANNELS"] = channel
        home.declare(phone=PHONE)
        if not decoder:
            context.add_init_script("delete window.VideoDecoder")
        with home.serving() as server:
            tester = Tester(page := context.new_page(), server, "phone")
            tester.open_link("notes://timer")
            page.evaluate(PROBE)
            page.wait_for_timeout(SECONDS * 1000)
            fps = page.evaluate("drawn") / SECONDS
            box = page.locator("#screen").bounding_box()
            for _ in range(TOUCHES if channel == "fast" else TOUCHES // 5):
                tester.does(lambda: page.mouse.click(*_pointer(box), delay=80))
            return fps, page.evaluate("latencies")


def _pointer(box):
    return box["x"] + box["width"] * LAP_BUTTON[0], box["y"] + box["height"] * LAP_BUTTON[1]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, channel, decoder in (
            ("scrcpy, H.264", "fast", True),
            ("scrcpy, JPEG", "fast", False),
            ("plain", "plain", False),
        ):
            fps, latencies = measure(chromium, channel, decoder=decoder)
            print(
                f"{name}: {fps:.0f} fps; pointer down to changed picture: median "
                f"{statistics.median(latencies):.0f} ms, worst {max(latencies):.0f} ms"
                f" of {len(latencies)}"
            )
