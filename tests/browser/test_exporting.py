from playwright.sync_api import expect

MARKUP = "</pre></style><script>document.title = 'ran'</script><img src=x>"


def test_a_session_is_downloaded_read_offline_and_uploaded_elsewhere(page, demo, home, tmp_path):
    demo.python(
        "from sessions.models import Step; from sessions.review import comments\n"
        f"comments.post(Step.objects.get(verdict='crashed'), {MARKUP!r}, 'tester'); print(0)"
    )
    with demo.serving() as server:
        page.goto(server.link)
        page.get_by_role("link", name="notes-crash", exact=True).click()
        page.get_by_role("link", name="Export").click()
        for title, name in (("Bundle", "crash.zip"), ("HTML timeline", "crash.html")):
            with page.expect_download() as download:
                page.get_by_role("link", name=f"Download the {title}").click()
            download.value.save_as(tmp_path / name)

    with home.serving() as server:
        page.goto(server.link)
        page.get_by_role("link", name="Import").click()
        for name, answer in (("crash.html", "not a bundle"), ("crash.zip", "5 new sessions")):
            page.get_by_label("File").set_input_files(tmp_path / name)
            page.get_by_role("button", name="Import", exact=True).click()
            expect(page.get_by_role("alert").first).to_contain_text(answer)
        page.goto("about:blank")

    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := (tmp_path / "crash.html").as_uri())
    expect(page.locator("pre")).to_contain_text("SecurityException")
    expect(page.locator(".thread p")).to_have_text(MARKUP)
    expect(page.locator(".timeline")).to_have_css("display", "grid")
    assert page.locator("use").evaluate_all("all => all.every(use => use.getBBox().width > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert not complaints
