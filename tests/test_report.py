import base64
import dataclasses
import html
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import make_blobs

import gabriq
from gabriq.cli import main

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
const table = () => [...$("table").tBodies].map((body) => cells(body.rows[0]));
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
  by_doubt: (click("th:nth-child(4) button"), click("th:nth-child(4) button")),
  by_menu: enter($("select"), "_hidden"),
  by_menu_and_search: enter($("input"), "bad{"),
  by_search: (enter($("select"), "Any label"), enter($("input"), " ONERROR  img")),
  none: enter($("input"), "no such text"),
  status: $("[role=status]").textContent,
  by_cell: enter($("input"), "cell-7!"),
  ran: window.ran ?? 0,
  notes: document.querySelector("#notes").textContent,
  images: [...document.images].map((image) => image.naturalWidth > 0),
  requests: performance.getEntriesByType("resource").length,
  overflow: (click("summary"), document.documentElement.scrollWidth - innerWidth),
};
parent.postMessage(JSON.stringify(seen), "*");
"""


@pytest.fixture(scope="module")
def audit():
    X, y = make_blobs(700, 3, centers=7, cluster_std=0.3, random_state=0)
    y[:60] = (y[:60] + 4) % 7
    index = pd.Index([MARKUP, *np.arange(-20, 679) / 4], dtype=object)
    frame = pd.DataFrame(X, index, ["<b>x</b>", "y", "z"])
    frame["id"] = [f"{MARKUP[:20]} cell-{at}!" for at in range(700)]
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


@pytest.mark.slow
def test_the_table_starts_with_the_worst_and_can_show_all(audit, seen):
    assert column(seen["all"], 0) == [*map(str, audit.suspects.index)]
    assert len(seen["all"]) > 25
    assert seen["first"] == seen["all"][:25]


def test_headings_sort_numbers_by_value_and_reverse(audit, seen):
    numbers = sorted(audit.suspects.index.drop(MARKUP))
    assert column(seen["by_row"], 0) == [*map(str, numbers), MARKUP]
    assert seen["by_row_reversed"] == seen["by_row"][::-1]
    assert column(seen["by_doubt"], 3) == column(seen["all"], 3)


def test_the_menu_and_the_search_filter_together(audit, seen):
    hidden = audit.suspects[audit.suspects["label"] == "_hidden"]
    assert set(column(seen["by_menu"], 0)) == set(map(str, hidden.index))
    assert seen["by_menu_and_search"] == []
    expected = [row for row in seen["by_doubt"] if "onerror" in "".join(row)]
    assert column(seen["by_cell"], 0) == [str(audit.rows.index[7])]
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


@pytest.mark.slow
def test_the_callers_style_is_neither_used_nor_changed(audit, page):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        before = matplotlib.rcParams.copy()
        assert audit.to_html() == page
        assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.slow
def test_a_tiny_clean_audit_is_reported_without_pyplot():
    code = (
        "import sys, gabriq;"
        "page = gabriq.audit([[0.1], [0.2], [5.1], [5.3]], list('aabb')).to_html();"
        "assert 'No row is a suspect' in page;"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


@pytest.mark.slow
def test_a_million_rows_give_a_small_page_that_says_what_is_left_out():
    X, y = make_blobs(4000, 2, centers=800, cluster_std=0.01, random_state=0)
    small = gabriq.audit(X, y)
    again = np.arange(1_000_000) % 4000
    basis = dataclasses.replace(
        small._review.basis,
        given=small.corrected.iloc[again],
        codes=small._review.basis.codes[again],
        point_of_row=small._review.basis.point_of_row[again],
    )
    large = dataclasses.replace(
        small,
        _table=small._table[again],
        _review=dataclasses.replace(small._review, basis=basis),
        rows=small.rows.iloc[again].reset_index(drop=True).assign(suspect=again < 400),
        points=small.points[again],
        neighbor_positions=small.neighbor_positions[again],
    )
    page = large.to_html()
    assert len(page.encode()) < 2_000_000
    assert "2,000 most doubtful of 100,000 suspects" in page
    assert "500 weakest of 800 classes" in page


@pytest.fixture(scope="module")
def letters():
    """Row 0 is a near copy of row 1, but for its label and a word."""
    rng, kinds = np.random.default_rng(0), np.arange(120) % 2
    words = [[f"{stem}{at}" for at in range(40)] for stem in ("rain", "sun")]
    texts = [" ".join(rng.choice(words[kind], 12)) for kind in kinds]
    frame = pd.DataFrame(
        {"text": texts, "size": 100 * kinds + rng.random(120).round(3)}
    )
    frame["town"] = rng.choice(["Ayr", "Ely"], 120)
    frame.loc[0] = [f"{texts[1]} <i>", 100.0625, frame["town"][1]]
    frame.loc[1, ["text", "size"]] = [f"{texts[1]} postscript", 100.0625]
    frame = frame.assign(private="withheld", kind=np.array(["wet", "dry"])[kinds])
    return gabriq.audit(frame, "kind", ignore="private")


def test_a_suspect_is_shown_beside_its_neighbours_with_differences_marked(letters):
    page = letters.to_html()
    first = re.search("<details>.*?</tbody>", page, re.DOTALL)[0]
    assert letters.suspects.index[0] == 0
    assert f"{letters._table['text'][0][:-4]} &lt;i&gt;</p>" in first
    assert '<mark class="far">postscript</mark>' in first
    near = letters._table.loc[[1, *letters.rows["neighbors"][0][:4]]]
    sizes = "".join(f"<td><mark>{size:g}</mark></td>" for size in near["size"][1:])
    assert f"<td>100.0625</td><td>100.0625</td>{sizes}" in first
    towns = "".join(
        f"<td>{town}</td>"
        if town == letters._table["town"][0]
        else f'<td><mark class="far">{town}</mark></td>'
        for town in near["town"]
    )
    assert towns in first
    assert "holds cells of your data" in page
    assert "withheld" not in page
    assert "<td>private</td>" in page


@pytest.mark.slow
def test_the_contents_can_be_left_out(letters, tmp_path):
    page = letters.to_html(contents=False)
    assert not re.search(r"sun\d|100\.0625|Ayr|holds cells", page)
    data, report = tmp_path / "t.csv", tmp_path / "r.html"
    letters._table.assign(kind=letters.corrected).to_csv(data, index=False)
    command = ["audit", str(data), "--label", "kind", "--report", str(report)]
    for more in [], ["--no-contents"]:
        said = CliRunner().invoke(main, command + more).stderr
        assert ("holds cells" in said) == ("100.0625" in report.read_text("utf-8"))
        assert ("holds cells" in said) != bool(more)


def test_near_certain_cases_are_marked(audit, seen):
    marked = ["near-certain" in cell for cell in column(seen["all"], 3)]
    assert marked == (audit.suspects["doubt"] >= 0.97).tolist()
    assert any(marked)


@pytest.mark.slow
def test_long_cells_do_not_swell_the_page(audit):
    table = audit._table.map(lambda cell: f"{cell} <猫> " * 500)
    columns = audit.columns.assign(kind="text", used=True)
    page = dataclasses.replace(audit, _table=table, columns=columns).to_html()
    assert len(page.encode()) < 1_600_000
    assert re.search(r"one of the first \d+ rows", page)


def test_a_report_follows_the_answers_to_the_end(letters):
    assert "No row is a suspect." in letters.review(letters.corrected).to_html()


FORK = """
import os, signal, sys, threading, gabriq
audit = gabriq.audit([[0.1], [0.2], [5.1], [5.3]], list("aabb"))
reached, forked = threading.Event(), threading.Event()
def wait_there(frame, event, _):
    if not reached.is_set() and frame.f_code.co_filename.endswith(sys.argv[1]):
        reached.set()
        forked.wait(1)
threading.settrace(wait_there)
threading.Thread(target=audit.to_html).start()
assert reached.wait(60)
if not os.fork():
    signal.alarm(30)
    os._exit("Label audit" not in audit.to_html())
forked.set()
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize("during", ["_report/figures.py", "backend_svg.py"])
def test_a_child_forked_during_a_report_can_write_its_own(during):
    subprocess.run([sys.executable, "-c", FORK, during], check=True, timeout=120)
