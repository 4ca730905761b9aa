"""What approximate neighbour lists cost the "rank" score in quality."""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np
from pynndescent import NNDescent
from sklearn.metrics import average_precision_score

from gabriq import quality_samples
from peers import nearest
from shapes import Points, labelled
from timing import data_home, print_header, print_row


def indexes(X: Points) -> Iterator[tuple[str, Any]]:
    for name, description, setting in [
        ("faiss HNSW", "HNSW32", "efSearch=64"),
        ("faiss IVF, 4 of 50 lists", "IVF50,Flat", "nprobe=4"),
        ("faiss IVF, 1 of 50 lists", "IVF50,Flat", "nprobe=1"),
    ]:
        index = faiss.index_factory(X.shape[1], description)
        index.train(X)
        index.add(X)
        faiss.ParameterSpace().set_index_parameters(index, setting)
        yield name, index.search(X, 31)[1]
    for k in (30, 14):
        yield (
            f"pynndescent, {k} neighbours",
            NNDescent(X, n_neighbors=k + 1, random_state=0).neighbor_graph[0],
        )


def report(name: str, X: Points, y: Any) -> None:
    rng = np.random.default_rng(0)
    changed = rng.random(len(y)) < 0.1
    noisy = np.where(
        changed, (y + rng.integers(1, y.max() + 1, len(y))) % (y.max() + 1), y
    )
    true_lists, exact = nearest(X)[1], quality_samples(X, noisy)
    for index, lists in [("exact", true_lists), *indexes(X)]:
        quality = quality_samples(X, noisy, neighbors=lists)
        recall = (true_lists[:, :, None] == lists[:, None]).any(axis=2).mean()
        figures = (
            recall,
            np.abs(quality - exact).mean(),
            average_precision_score(changed, -quality),
        )
        print_row(name, index, *(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    print_header("Data", "Lists", "Recall", "Mean change in score", "Average precision")
    if home := data_home():
        banking = np.load(home / "embeddings" / "banking77.npz")
        report("banking77", banking["X"], banking["y"].astype(int))
    else:
        report("synthetic embeddings", *labelled("embeddings", 5000))
