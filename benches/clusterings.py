"""NMI of the named clusterers on labelled tables, for docs/experiments.md.

Usage: python benches/clusterings.py DATA, where DATA holds tables/*.csv, each with a
column `label`, and embeddings/banking77.npz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_moons

from gabriq import compare_clusterings
from gabriq._experiments.clusterings.builtin import NAMES
from gabriq._prepare.dataset import load_dataset


def nmi(X, y):
    return compare_clusterings(X, NAMES, y)["nmi"]


if __name__ == "__main__":
    data, scores = Path(sys.argv[1]), {}
    for path in sorted(data.glob("tables/*.csv")):
        frame = pd.read_csv(path)
        labels = frame.pop("label")
        scores[path.stem] = nmi(load_dataset(frame).points, labels)
    scores["mean of the tables"] = pd.DataFrame(scores).mean(axis=1)
    with np.load(data / "embeddings" / "banking77.npz") as embedded:
        scores["banking77"] = nmi(embedded["X"], embedded["y"])
    scores["moons"] = nmi(*make_moons(400, noise=0.05, random_state=0))
    scores["rings"] = nmi(*make_circles(600, noise=0.04, factor=0.4, random_state=0))
    print(pd.DataFrame(scores).T.round(2).to_string())
