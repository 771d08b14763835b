import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from helpers import run

pytestmark = pytest.mark.slow

NOTE = "Refiere cefalea y niega fiebre. <b>Señal-única</b>"
_QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def serving(command, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = {**os.environ, "GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "gradio")}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([sys.executable, *command], cwd=folder, env=env, stdout=log, stderr=log) as app,
    ):
        try:
            for _ in range(600):
                assert app.poll() is None, (folder / "log").read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            app.kill()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET_BROWSER)
        page, outside = browser.new_page(viewport={"width": 1100, "height": 900}), []
        page.route(
            lambda url: not url.startswith("http://127.0.0.1"),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()
    assert outside == []


def test_paste_upload_download_and_link(page, tmp_path):
    from playwright.sync_api import expect

    (tmp_path / "server").mkdir()
    with serving(["-m", "clinorm", "demo"], tmp_path / "server") as url:
        page.goto(url)
        page.get_by_role("button", name="Annotate", exact=True).click()
        expect(page.locator("mark.negated").first).to_have_text("fiebre", timeout=30_000)
        page.get_by_text("show 5").first.click()
        expect(page.locator("details[open] li")).to_have_count(5)
        if screenshot := os.environ.get("CLINORM_SCREENSHOT"):
            page.screenshot(path=screenshot, full_page=True)

        (tmp_path / "note.txt").write_bytes(NOTE.encode("cp1252"))
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Open a text file").click()
        chooser.value.set_files(tmp_path / "note.txt")
        expect(page.locator(".clinorm .text")).to_contain_text("<b>Señal-única</b>")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download JSONL").click()
        entities = json.loads(download.value.path().read_text())["entities"]
        assert [(entity["word"], entity["assertion"]) for entity in entities[:2]] == [
            ("cefalea", "present"),
            ("fiebre", "negated"),
        ]

        page.get_by_role("tab", name="Link a term").click()
        page.get_by_label("Term", exact=True).fill("cefalea")
        page.get_by_role("button", name="Link", exact=True).click()
        expect(page.locator(".clinorm h3")).to_have_text("25064002")
    assert not any(
        b"Refiere cefalea" in path.read_bytes() for path in (tmp_path / "server").rglob("*") if path.is_file()
    )


def test_the_space_runs_from_its_own_files(page, tmp_path):
    from playwright.sync_api import expect

    run("publish", "space", "me/demo", "--dry-run", "--output", tmp_path / "dry")
    with serving(["app.py"], tmp_path / "dry/me/demo") as url:
        page.goto(url)
        page.get_by_role("button", name="Annotate", exact=True).click()
        expect(page.locator("mark").first).to_be_visible(timeout=30_000)
    assert "gradio" in (tmp_path / "dry/me/demo/requirements.txt").read_text()
