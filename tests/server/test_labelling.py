"""`inscope review --page`, as a process of its own and in the Chromium on PATH."""

import csv
import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
import words
from playwright.sync_api import expect

import inscope

MARKUP = "=<img src=x onerror=alert(1)>"
LOG = [f"{MARKUP} {text} parcel fee refund" for text in words.messages("jobs") + words.messages("login")]


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def start(bot_folder, labels, environment, tmp_path):
    @contextmanager
    def start(texts):
        (log := tmp_path / "log.txt").write_text("\n".join(texts))
        arguments = ["review", bot_folder, log, "--labels", labels, "--page", "--next", "3"]
        command = [sys.executable, "-m", "inscope", *arguments]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1]
            finally:
                process.kill()

    return start


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 320, "height": 640}) as context:
        expect.set_options(timeout=30_000)
        yield context.new_page()


def on_disk(labels):
    with labels.open(encoding="utf-8-sig", newline="") as file:
        return [(row["text"].removeprefix("'"), row["intent"]) for row in csv.DictReader(file)]


def press(page, key):
    """Press a key that moves on from the message, and return that message."""
    text = page.locator("#text").text_content()
    page.keyboard.press(key)
    expect(page.locator("#text")).not_to_have_text(text)
    return text


def test_labelling_by_keyboard_survives_a_kill(page, start, labels, bot):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    with start(LOG) as url:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        expect(page.locator("#text")).to_contain_text(MARKUP)
        second = page.locator("#choices button").nth(1).text_content().removeprefix("2")
        expected = [(press(page, "2"), second), (press(page, "o"), "out_of_scope"), (press(page, "s"), "")]
        assert on_disk(labels) == expected

        press(page, "u")
        expect(page.locator("#text")).to_have_text(expected.pop()[0])
        assert on_disk(labels) == expected
        for typed, intent in (("LIV", "delivery"), ("jobs so 1", "jobs so 1")):
            page.keyboard.type(f"/{typed}")
            expected.append((press(page, "Enter"), intent))
        page.keyboard.type("/biling")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("one typo from “billing”")
        assert on_disk(labels) == expected
        expected.append((press(page, "Enter"), "biling"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert complaints == []
    page.keyboard.press("o")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    assert on_disk(labels) == expected

    [last] = [text for text in LOG if text not in dict(expected)][:1]
    with start([*dict(expected), last]) as url:
        page.goto(url)
        expect(page.locator("#progress")).to_contain_text("5 labelled")
        expect(page.locator("#text")).to_have_text(last)
        page.keyboard.type("/jobs")
        page.keyboard.press("Enter")
        expect(page.locator("#finished")).to_be_visible()
    assert on_disk(labels) == [*expected, (last, "jobs so 1")]
    with pytest.warns(inscope.InscopeWarning):
        assert inscope.learn(bot, labels).change.added_intents == ["biling", "jobs so 1"]


def ask(url, body=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, None if body is None else json.dumps(body).encode()) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def test_bad_requests_write_nothing(start, labels):
    with start(LOG) as url:
        label = {"id": json.loads(ask(url + "state")[1])["message"]["id"], "intent": "login"}
        without_secret = url.rsplit("/", 2)[0]
        assert ask(without_secret + "/")[0] == ask(without_secret + "/wrong/label", label)[0] == 404
        assert ask(url + "label", {"intent": 1})[0] == 400
        assert ask(url + "undo", {})[0] == ask(url + "label", label | {"intent": "a\nb"})[0] == 409
        assert not labels.exists()
        assert [ask(url + "label", label)[0] for _ in range(2)] == [200, 409]
        with labels.open("a") as file:
            file.write("fee now,billing,,,,\n")
        assert ask(url + "undo", {})[0] == 409
        assert len(on_disk(labels)) == 2


def test_the_page_adds_to_no_file_of_another_layout(cli, bot_folder, labels, tmp_path):
    labels.write_text("text;intent\nfee now;billing\n")
    assert (
        "would damage it" in cli("review", bot_folder, tmp_path / "log.txt", "--labels", labels, "--page").err
    )
    assert "--labels FILE" in cli("review", bot_folder, tmp_path / "log.txt", "--page").err
