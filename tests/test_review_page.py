import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import gabriq
from gabriq._answers import AnswerBook, read_answers
from gabriq._files import read_table
from gabriq._review import Session
from gabriq._review.server import create_app
from gabriq.cli import main

MARKUP = '<img src=x onerror="window.ran=1">\'{{7*7}}'
KINDS = np.array([MARKUP, "elm", "oak"])
TRUTH = KINDS[np.arange(45) % 3]
WRONG = [4, 11, 18, 25]
ANSWERS = Path("t.answers.csv")
OWN = {"Origin": "http://localhost"}


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    rng, codes = np.random.default_rng(0), np.arange(45) % 3
    frame = pd.DataFrame(rng.normal(size=(45, 2)) + 20 * np.eye(3)[codes, :2]).round(3)
    frame.columns = ["x", "<b>z</b>"]
    frame["photo"] = [f"{at}.png" for at in range(45)]
    for name in frame["photo"]:
        Image.new("RGB", (8, 8)).save(name)
    frame["note"] = MARKUP
    codes[WRONG] = (codes[WRONG] + 1) % 3
    frame["kind"] = KINDS[codes]
    frame.to_csv("t.csv", index=False)
    return frame


def new_app():
    table = read_table("t.csv", label="kind")
    audit = gabriq.audit(table.frame, "kind", ignore=["photo", "note"])
    return create_app(Session(audit, table, AnswerBook(table, ANSWERS)), "token")


@pytest.fixture
def client():
    return new_app().test_client()


def act(client, action, row, **more):
    message = {"action": action, "row": row, **more}
    return client.post("/token/act", json=message, headers=OWN)


def shown(response):
    return int(re.search(r'data-action="skip" data-row="(\d+)"', response.text)[1])


def saved():
    return {int(one.row): one.label for one in read_answers(ANSWERS).standing()}


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/act", OWN),
        ("/tokeé/act", OWN),
        ("/token/act", {}),
        ("/token/act", {"Origin": "null"}),
        ("/token/act", {"Origin": "http://localhost:1"}),
        ("/token/act", {"Origin": "http://other.test", "Host": "other.test"}),
    ],
)
def test_an_answer_needs_the_token_the_host_and_the_origin(client, path, headers):
    message = {"action": "keep", "row": 0}
    assert client.post(path, json=message, headers=headers).status_code == 403
    assert not ANSWERS.exists()


@pytest.mark.parametrize("path", ["", "view", "classes", "image/0/2"])
def test_reading_needs_them_too(client, path):
    with client.get(f"/token/{path}") as response:
        assert response.status_code == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert client.get(f"/{path}").status_code == 403
    for headers in {"Host": "localhost.test"}, {"Origin": "http://other.test"}:
        assert client.get(f"/token/{path}", headers=headers).status_code == 403


def test_only_images_that_the_table_names_under_its_folder_are_served(frame):
    Image.new("RGB", (8, 8)).save("../outside.png")
    Path("link.png").symlink_to("../outside.png")
    Path("table.png").symlink_to("t.csv")
    Path("a.svg").write_text("<svg/>")
    names = ["../outside.png", str(Path("../outside.png").resolve()), "link.png"]
    names += ["table.png", "a.svg", "t.csv", "absent.png", "a" * 5000 + ".png", ""]
    frame.loc[: len(names) - 1, "photo"] = names
    frame.to_csv("t.csv", index=False)
    client = new_app().test_client()
    for place in [f"{row}/2" for row in range(len(names))] + ["45/2", "20/3", "20/9"]:
        assert client.get(f"/token/image/{place}").status_code == 404
    with client.get("/token/image/20/2") as response:
        assert response.data == Path("20.png").read_bytes()


def test_bad_requests_store_nothing(client):
    for row in (-1, 45, "0", None):
        assert act(client, "keep", row).status_code == 400
    for label in ("", " ", "a" * 20_000):
        assert act(client, "label", 0, label=label).status_code == 409
    assert not ANSWERS.exists()


def test_a_class_in_another_spelling_is_no_new_class(client):
    act(client, "label", 0, label=" OAK ")
    act(client, "label", 1, label="ash")
    assert saved() == {0: "oak", 1: "ash"}
    assert client.get("/token/classes").json == [*KINDS, "ash"]


def test_undo_goes_back_through_skips_and_answers(client):
    first = shown(client.get("/token/view"))
    second = shown(act(client, "keep", first))
    response = act(client, "skip", second)
    assert len({first, second, shown(response)}) == 3
    for expected in second, first:
        last = re.search(r'data-action="undo" data-row="(\d+)"', response.text)[1]
        response = act(client, "undo", int(last))
        assert shown(response) == expected
    assert saved() == {}


@pytest.mark.slow
def test_the_page_tells_what_is_left(client):
    response = client.get("/token/view")
    assert "4 of 45 labels" in response.text
    for _ in range(44):
        row = shown(response)
        response = act(client, "label", row, label=TRUTH[row])
    assert re.search('id="outlook">[^<]*estimated at 0', response.text)


@pytest.mark.parametrize("names", [["0", "1", "7"], ["0.0", "1.0", "7.0"]])
def test_a_class_that_is_a_digit_has_that_key(frame, names):
    frame["kind"] = frame["kind"].map(dict(zip(KINDS, names, strict=True)))
    frame.to_csv("t.csv", index=False)
    text = new_app().test_client().get("/token/view").text
    pairs = re.findall(r"<kbd>(\d)</kbd><bdi>(.*?)<", text)
    assert pairs == list(zip("017", names, strict=True))


def test_of_many_classes_the_likeliest_get_a_digit(frame):
    codes = np.arange(90) % 15
    table = frame.iloc[[0] * 90].assign(x=50 * codes + np.arange(90) / 90)
    codes[37] = 0
    table.assign(kind=[f"c{code}" for code in codes]).to_csv("t.csv", index=False)
    text = new_app().test_client().get("/token/view").text
    pairs = re.findall(r"<kbd>(\d)</kbd><bdi>(.*?)<", text)
    assert (len(pairs), pairs[0]) == (5, ("1", "c7"))


def test_a_stale_tab_does_not_replace_an_answer(client):
    other = new_app().test_client()
    row = shown(other.get("/token/view"))
    act(client, "label", row, label="ash")
    response = act(other, "keep", row)
    assert "already had the answer" in response.text
    assert shown(response) != row
    assert saved() == {row: "ash"}


@pytest.mark.slow
def test_tabs_of_two_servers_answer_at_once():
    apps = [new_app(), new_app()]
    with ThreadPoolExecutor(6) as pool:
        keep = lambda row: act(apps[row % 2].test_client(), "keep", row)  # noqa: E731
        assert {r.status_code for r in pool.map(keep, range(30))} == {200}
    assert sorted(saved()) == list(range(30))
    assert pd.read_csv(ANSWERS)["step"].tolist() == list(range(1, 31))


def test_the_page_stays_on_a_row_whose_answer_the_disk_refuses(client, monkeypatch):
    def refuse(_):
        raise OSError("No space left on device")

    row = shown(client.get("/token/view"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        assert act(client, "keep", row).status_code == 409
    assert (shown(client.get("/token/view")), saved()) == (row, {})


def test_a_row_without_a_label_has_none_to_keep(frame):
    frame.loc[0, "kind"] = ""
    frame.to_csv("t.csv", index=False)
    client = new_app().test_client()
    assert "no label to keep" in act(client, "undo", 0).text
    assert act(client, "keep", 0).status_code == 409
    act(client, "label", 0, label="oak")
    assert saved() == {0: "oak"}


def test_a_read_only_folder_and_a_busy_port_are_named_at_once(monkeypatch):
    def refusal(options=""):
        return CliRunner().invoke(main, f"review t.csv --label kind {options}").output

    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "another --port" in refusal(f"--port {busy.getsockname()[1]}")
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    assert re.search("no permission.*--answers", refusal())


@contextmanager
def command(*options):
    words = [sys.executable, "-m", "gabriq", "review", "t.csv", "--no-browser"]
    words += ["--ignore", "photo", "--ignore", "note", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=[offline])
        yield browser.new_page(viewport={"width": 360, "height": 700})
        browser.close()


@pytest.mark.slow
def test_a_whole_review_by_keyboard_with_a_kill_part_way(page, frame):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            page.wait_for_selector("#view[aria-busy=false]")

    def row():
        return int(page.inner_text("h1 bdi"))

    def answer_rightly():
        at = row()
        assert page.inner_text(".pair b >> nth=0") == frame["kind"][at]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        press("a" if at in WRONG else "k")
        assert saved()[at] == TRUTH[at]

    with command("--label", "kind") as (process, first):
        assert first.startswith("http://127.0.0.1:")
        page.goto(first)
        assert row() in WRONG
        assert page.wait_for_selector(".own img").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        assert page.inner_text(".comparison").count("<b>z</b>") == 1
        assert MARKUP in page.text_content(".more")
        assert page.locator(".comparison mark").count() > 1

        at = row()
        for keys, label in [
            (["3"], "oak"),
            (["o", "l", "m", "Enter"], "elm"),
            (["o", "a", "k", "ArrowDown", "Enter"], "ak"),
        ]:
            press(*keys)
            assert saved() == {at: label}
            press("u")
            assert (row(), saved()) == (at, {})
        press("o", "k", "Escape", "Control+k")
        assert saved() == {}
        for _ in range(3):
            answer_rightly()

        at = row()
        process.kill()
        process.wait()
        press("k")
        assert "has stopped" in page.inner_text("#problem")
        assert (row(), len(saved())) == (at, 3)

    with command() as (process, second):
        assert second.split("/")[3] != first.split("/")[3]
        page.goto(second)
        assert (row(), page.inner_text("#seen")) == (at, "3")
        press("s")
        for _ in range(41):
            answer_rightly()
        assert page.inner_text("h1") == "Every row is answered or skipped"
        press("r")
        assert row() == at
        answer_rightly()
        assert (page.inner_text("#seen"), page.inner_text("#wrong")) == ("45", "4")
        assert page.get_attribute("polyline", "points").endswith("1.0000,0.0000")
        assert page.evaluate("window.ran") is None
        apply = page.text_content("code").split()[1:]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

    assert errors == []
    assert all(url.startswith((first, second)) for url in requests)
    assert CliRunner().invoke(main, apply).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("fixed.csv"), frame.assign(kind=TRUTH))
