import base64
import dataclasses
import html
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import gabriq

MARKUP = '</script><img src=x onerror="window.ran=1">{{7*7}}'
LABELS = [
    MARKUP,
    r"$\bad{$",
    "_hidden",
    "猫と犬 สวัสดี",
    "W" * 5000,
    "猫" * 300,
    "a\0\x1b",
]

# Each step acts as a user would, and records the table of suspects.
SESSION = """
const part = document.querySelector("#suspects"), $ = (q) => part.querySelector(q);
const cells = (row) => [...row.cells].map((cell) => cell.textContent);
const table = () => [...$("tbody").rows].map(cells);
const enter = (field, value) => {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  return table();
};
const click = (query) => ($(query).click(), table());
const seen = {
  first: table(),
  all: click(".paging button"),
  by_row: click("th button"),
  by_row_reversed: click("th button"),
  by_quality: click("th:nth-child(4) button"),
  by_menu: enter($("select"), "_hidden"),
  by_menu_and_search: enter($("input"), "bad{"),
  by_search: (enter($("select"), "Any label"), enter($("input"), " ONERROR  img")),
  none: enter($("input"), "no such text"),
  status: $("[role=status]").textContent,
  ran: window.ran ?? 0,
  notes: document.querySelector("#notes").textContent,
  images: [...document.images].map((image) => image.naturalWidth > 0),
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - innerWidth,
};
parent.postMessage(JSON.stringify(seen), "*");
"""


@pytest.fixture(scope="module")
def audit():
    X, y = make_blobs(700, 3, centers=7, cluster_std=0.3, random_state=0)
    y[:60] = (y[:60] + 4) % 7
    index = pd.Index([MARKUP, *np.arange(-20, 679) / 4], dtype=object)
    frame = pd.DataFrame(X, index, ["<b>x</b>", "y", "z"])
    return gabriq.audit(frame, np.array(LABELS, dtype=object)[y])


@pytest.fixture(scope="module")
def page(audit):
    return audit.to_html()


@pytest.fixture(scope="module")
def seen(page, tmp_path_factory):
    """What Chromium shows during SESSION, in a frame as wide as a phone."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    folder = tmp_path_factory.mktemp("report")
    driven = f"{page}<script>onload = () => {{ {SESSION} }}</script>"
    (folder / "report.html").write_text(driven, encoding="utf-8")
    (folder / "phone.html").write_text(
        "<script>onmessage = (e) => document.body.textContent = e.data</script>"
        "<iframe src=report.html width=360 height=700></iframe>"
    )
    command = [
        *["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"],
        *["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"],
        *["--virtual-time-budget=5000", f"--user-data-dir={folder / 'profile'}"],
        (folder / "phone.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode())[1]))


def column(rows, at):
    return [row[at] for row in rows]


def test_the_table_starts_with_the_worst_and_can_show_all(audit, seen):
    assert column(seen["all"], 0) == [*map(str, audit.suspects.index)]
    assert len(seen["all"]) > 25
    assert seen["first"] == seen["all"][:25]


def test_headings_sort_numbers_by_value_and_reverse(audit, seen):
    numbers = sorted(audit.suspects.index.drop(MARKUP))
    assert column(seen["by_row"], 0) == [*map(str, numbers), MARKUP]
    assert seen["by_row_reversed"] == seen["by_row"][::-1]
    assert column(seen["by_quality"], 3) == column(seen["all"], 3)


def test_the_menu_and_the_search_filter_together(audit, seen):
    hidden = audit.suspects[audit.suspects["label"] == "_hidden"]
    assert set(column(seen["by_menu"], 0)) == set(map(str, hidden.index))
    assert seen["by_menu_and_search"] == []
    expected = [row for row in seen["by_quality"] if "onerror" in "".join(row)]
    assert seen["by_search"] == expected != []
    assert (seen["none"], seen["status"]) == ([], "Nothing matches.")


def test_markup_in_labels_index_and_column_names_stays_text(seen):
    assert not seen["ran"]
    assert MARKUP in column(seen["all"], 0)
    assert set(LABELS[:4]) <= set(column(seen["all"], 1))
    assert "<b>x</b>" in seen["notes"]


def test_the_page_loads_offline_and_fits_a_phone(page, seen):
    assert seen["images"] == [True] * 4
    assert seen["requests"] == 0
    assert seen["overflow"] <= 0
    assert "://" not in page


def test_plots_leave_names_to_the_browser_as_text(page):
    image = re.findall('base64,([^"]*)', page)[2]
    names = set(ElementTree.fromstring(base64.b64decode(image)).itertext())
    assert set(LABELS[1:4]) <= names


def test_the_verdict_comes_before_the_plots_and_the_table(audit, page):
    body = page.partition("<body>")[2]
    verdict = audit.verdict.partition(". ")[0]
    assert body.index(verdict) < body.index("<img") < body.index("<table")


def test_the_callers_style_is_neither_used_nor_changed(audit, page):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        before = matplotlib.rcParams.copy()
        assert audit.to_html() == page
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_tiny_clean_audit_is_reported_without_pyplot():
    code = (
        "import sys, gabriq;"
        "page = gabriq.audit([[0.1], [0.2], [5.1], [5.3]], list('aabb')).to_html();"
        "assert 'No row is a suspect' in page;"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


def test_a_million_rows_give_a_small_page_that_says_what_is_left_out():
    X, y = make_blobs(4000, 2, centers=800, cluster_std=0.01, random_state=0)
    small = gabriq.audit(X, y)
    again = np.arange(1_000_000) % 4000
    large = dataclasses.replace(
        small,
        rows=small.rows.iloc[again].reset_index(drop=True).assign(suspect=again < 400),
        points=small.points[again],
        neighbor_positions=small.neighbor_positions[again],
    )
    page = large.to_html()
    assert len(page.encode()) < 2_000_000
    assert "2,000 worst of 100,000 suspects" in page
    assert "500 weakest of 800 classes" in page
