"""The time from a key on the review page to the next row, on 100,000 rows.

It runs the real command and Chromium, so the time holds the write to the disk, the
learning, the request and the drawing. The target is 0.2 s.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright
from sklearn.datasets import make_classification

from gabriq._answers import AnswerBook, answers_path
from gabriq._files import read_table
from timing import print_header, print_row

N_ROWS, N_TIMED, N_EARLIER = 100_000, 100, 2000

ANSWER = """() => new Promise((resolve) => {
  const start = performance.now();
  const stop = () => setTimeout(() => resolve(performance.now() - start));
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(stop);
  }).observe(document.querySelector("#view"), { childList: true });
  const key = document.querySelector(".suggested") ? "a" : "k";
  document.dispatchEvent(new KeyboardEvent("keydown", { key }));
})"""


def make_table(path: Path) -> None:
    X, y = make_classification(
        N_ROWS, 20, n_informative=12, n_classes=10, flip_y=0.05, random_state=0
    )
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    frame.assign(label=[f"class {code}" for code in y]).to_csv(path, index=False)


def measure(page: Page, n_before: int) -> None:
    page.reload()
    page.wait_for_selector(".question")
    assert page.inner_text("#seen") == f"{n_before:,}"
    times = [page.evaluate(ANSWER) for _ in range(N_TIMED)]
    print_row(n_before, *(f"{t:.0f}" for t in np.percentile(times, [50, 95, 100])))


def main(path: Path) -> None:
    make_table(path)
    command = [sys.executable, "-m", "gabriq", "review", str(path), "--no-browser"]
    with (
        subprocess.Popen([*command, "--label=label"], stdout=subprocess.PIPE) as server,
        sync_playwright() as driver,
    ):
        try:
            assert server.stdout is not None
            address = server.stdout.readline().decode().strip()
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.goto(address)
            print_header("Earlier answers", "Median, ms", "95th percentile", "Longest")
            measure(page, 0)
            book = AnswerBook(read_table(path, label="label"), answers_path(path))
            rows = (row for row in range(N_ROWS) if row not in book.found)
            while len(book.found) < N_EARLIER:
                book.record(row := next(rows), book.labels.texts[row])
            measure(page, N_EARLIER)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "table.csv"))
