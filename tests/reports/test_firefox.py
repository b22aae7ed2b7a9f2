"""The main views in a stock Firefox, which Playwright cannot drive."""

import gc
import json
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.support.command import require, wait_for

pytestmark = pytest.mark.heavy

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")

COMPLAINTS = """return Services.console.getMessageArray()
    .map((one) => one.message).filter((message) => message.includes("report.html"))"""


@pytest.fixture
def firefox(tmp_path):
    require(FIREFOX, "Firefox")
    prefs = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
    }
    arguments = {"app_args": ["--remote-allow-system-access"], "gecko_log": str(tmp_path / "log")}
    browser = Marionette(bin=FIREFOX, port=0, headless=True, prefs=prefs, **arguments)
    browser.start_session()
    browser.set_window_rect(width=1280, height=800)
    yield browser
    browser.cleanup()
    del browser
    gc.collect()  # Its profile removes itself only when collected, which fails at Python's exit.


def test_the_main_views(firefox, stories, tmp_path):
    def find(selector):
        return Wait(firefox, timeout=30).until(
            lambda _: next(iter(firefox.find_elements(By.CSS_SELECTOR, selector)), None)
        )

    def press(words):
        firefox.find_element(By.XPATH, f"//*[self::button or self::label][.='{words}']").click()

    def complaints():
        with firefox.using_context(firefox.CONTEXT_CHROME):
            return firefox.execute_script(COMPLAINTS)

    firefox.navigate(stories.as_uri())
    assert "How the groups differ" in find(".lead").text
    find("nav a[href*=problems]").click()
    find(".problems a").click()
    assert find(".wrong .answer").text == "111"
    find("nav a[href*=traces]").click()
    find("[type=search]").send_keys("let me start over")
    find("[href*=over]:not(nav a)").click()
    assert find(".text mark").text.split() == ["let", "me", "start", "over"]
    assert "in step 3" in find(".when").text and find(".lanes .edge").rect["height"] > 10

    press("Edit")
    find("[data-step='3']").click()
    find(".inspector .pick.for").click()
    press("Remove this edge")
    firefox.refresh()
    assert find("[data-measure=exploration_density]").text == "0.333"
    assert firefox.execute_script("return performance.getEntriesByType('resource').length") == 0
    press("Download labels (1 trace)")
    labels = tmp_path / "labels.jsonl"
    wait_for(lambda: labels.exists() and labels.stat().st_size, seconds=30)
    assert len(json.loads(labels.read_text())["links"]) == 4

    assert complaints() == []
    # An error inside the page's script shows that complaints are heard at all.
    broken = "document.querySelector('main').replaceChildren = null; location.hash = ''"
    firefox.execute_script(broken, sandbox=None)
    wait_for(complaints, seconds=30)
