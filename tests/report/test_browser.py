"""report.html in a real browser, at the width of a phone and of A4."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

from edlasr.cli.main import main
from edlasr.report.layout import Condition

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WORDS = ["تكبير الصورة", "打开", "नमस्ते", "น้ำ", "<img src=x onerror=alert(1)>", "=1+1"]
WIDTH = 360
A4_WIDTH = 680  # in CSS pixels, between margins of 15 mm
CONFIG = """
corpus: words.csv
snrs: [-20, -30]
systems: [baseline, cmn, vts, edl]
adapt: {iterations: 2, check: false}
rooms: [{name: غرفة, t60: 0.5}, {name: "</text><script>alert(1)</script>", t60: 0.3}]
"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on the PATH")


@pytest.fixture(scope="module")
def experiment(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with (folder / "words.csv").open("w", encoding="utf-8", newline="") as file:
        takes = zip(WORDS, sorted(corpus.iterdir()), strict=True)
        rows = [(path, word, path.stem) for word, own in takes for path in own.iterdir()]
        csv.writer(file).writerows([("path", "word", "speaker"), *rows])
    (folder / "c.yaml").write_text(CONFIG, encoding="utf-8")
    assert main(["recipe", "isolated_words", f"--config={folder}/c.yaml", f"--exp={folder}/exp", "--nj=1"]) == 0
    return folder / "exp"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser, experiment):
    """Nothing in it may run, or be fetched."""
    page, events = browser.new_page(viewport={"width": WIDTH, "height": 700}), []
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto((experiment / "report.html").as_uri())
    yield page
    page.close()
    assert events == [(experiment / "report.html").as_uri()]


def test_it_opens_with_the_finding_and_stands_alone(page, experiment):
    rows = json.loads((experiment / "results.json").read_text())
    box = page.locator("#finding").bounding_box()
    assert box["y"] + box["height"] < 700
    for system in "baseline", "edl":
        mean = np.mean([row["wer"] for row in rows if row["system"] == system and row["snr"]])
        assert f"{mean:.1f}% ({system})" in page.inner_text("#finding")
    assert page.locator("#systems dt").all_inner_texts() == ["baseline", "cmn", "vts", "edl"]
    assert {"Corpus", "Split", "Seed", "Version", "Command", "Settings"} <= {*page.locator("dt").all_inner_texts()}
    assert page.inner_text("#command").strip() == json.loads((experiment / "setup.json").read_text())["command"].strip()
    assert page.locator("#used .wide tbody tr").first.locator("td").all_inner_texts() == ["ML VTS", "MCE"]


def test_a_phone_scrolls_tables_under_their_labels_and_not_the_page(page):
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    for name in "wer", "significance", "intervals":
        assert page.locator(f"#{name} .wide").evaluate("box => (box.scrollLeft = 1e4, box.scrollLeft)") > 0
        label, last = (page.locator(f"#{name} .wide tbody {cell}").last.bounding_box() for cell in ("th", "td"))
        assert 0 <= label["x"] < label["x"] + label["width"] < WIDTH / 2
        assert last["x"] + last["width"] <= WIDTH
    heights = page.locator("#wer-plot text").evaluate_all("all => all.map(one => one.getBoundingClientRect().height)")
    assert min(heights) > 9


def test_the_words_are_text(page):
    assert set(page.locator("#confusions .wide th").all_inner_texts()[1:]) == set(WORDS)
    assert not page.locator("script, img").count()
    label = page.locator("#wer .wide tbody th", has_text="غرفة").locator("span")
    assert label.locator("bdi").bounding_box()["x"] == pytest.approx(label.bounding_box()["x"], abs=1)


@pytest.mark.parametrize(("scheme", "paper"), [("light", 1), ("dark", 0)])
def test_tables_and_plots_follow_the_colour_scheme(page, scheme, paper):
    page.emulate_media(color_scheme=scheme)
    for part in "#wer table", "#wer-plot svg", "#convergence-plot svg", "#environment-plot svg":
        brightness = imread(io.BytesIO(page.locator(part).first.screenshot()))[:, :, :3].mean(axis=2)
        assert np.median(brightness) == pytest.approx(paper, abs=0.15)
        assert (np.abs(brightness - paper) > 0.7).mean() > 0.003  # the lettering


@pytest.fixture(scope="module")
def wide_experiment(make_experiment, tmp_path_factory):
    """It has more systems and conditions than fit across any page."""
    errors = {"baseline": 30, "edl": 3} | {f"another_recogniser_{number}": 2 * number for number in range(8)}
    conditions = [Condition(noise, snr) for noise in ("street", "cockpit") for snr in range(0, 30, 5)]
    folder = make_experiment(tmp_path_factory.mktemp("wide"), errors, conditions)
    assert main(["report", str(folder)]) == 0
    return folder


@pytest.fixture
def wide_page(browser, wide_experiment):
    page = browser.new_page(viewport={"width": WIDTH, "height": 700})
    page.goto((wide_experiment / "report.html").as_uri())
    yield page
    page.close()


def test_a_wide_page_has_a_cue_on_just_the_tables_that_scroll(wide_page):
    seen = set()
    for width in WIDTH, 1200:
        wide_page.set_viewport_size({"width": width, "height": 700})
        for box in wide_page.locator(".wide").all():
            scrolls = box.evaluate("box => box.scrollWidth > box.clientWidth")
            cue = box.locator(".cue").bounding_box()
            assert (cue["height"] > 15) == scrolls
            assert cue["x"] + cue["width"] <= width
            seen.add(scrolls)
    assert seen == {True, False}


def test_a_wide_page_prints_every_column_on_a4(wide_page):
    def headings():
        return {
            (one.get_attribute("id"), *dict.fromkeys(one.locator("thead th:visible").all_inner_texts()))
            for one in wide_page.locator("section").all()
        }

    on_screen = headings()
    wide_page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    wide_page.emulate_media(media="print")
    assert headings() == on_screen
    for table in wide_page.locator("table:visible").all():
        box = table.bounding_box()
        assert box["x"] + box["width"] <= A4_WIDTH


def test_a_wide_page_gives_the_command_as_it_was_written(wide_page, wide_experiment):
    wide_page.click("#command")
    command = json.loads((wide_experiment / "experiment.json").read_text())["command"]
    assert wide_page.evaluate("getSelection().toString()").strip() == command
