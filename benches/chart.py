"""Draw docs/images/speed.png from the ratios in docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
RACE = re.compile(r"^\| (.+?) \| [\d,.]+ \| (.+?) \| [\d,]+ \| ([\d.]+)x \|$", re.M)

if __name__ == "__main__":
    closest: dict[str, tuple[float, str]] = {}
    for job, peer, ratio in RACE.findall((DOCS / "performance.md").read_text("utf-8")):
        race = float(ratio), peer
        closest[job] = min(race, closest.get(job, race))

    figure = Figure((9, 0.8 + 0.26 * len(closest)), layout="constrained")
    ax = figure.subplots()
    lengths = [ratio - 1 for ratio, _ in closest.values()]
    bars = ax.barh(list(closest), lengths, left=1, color="#0072B2")
    captions = [f"{ratio:g}x {peer}" for ratio, peer in closest.values()]
    ax.bar_label(bars, captions, padding=4, fontsize=9)
    ax.set(xscale="log", xlim=(1, 400), xlabel="Times faster than the closest peer")
    ax.set_xticks([1, 2, 5, 10, 20, 50, 100], [1, 2, 5, 10, 20, 50, 100])
    ax.margins(y=0.01)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)
