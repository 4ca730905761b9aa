"""Vectors for texts, from a language model or from the user's own function."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.util import find_spec
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from tqdm import tqdm

from .embedding_cache import EmbeddingCache
from .model_files import find_model

Embed = str | os.PathLike[str] | Callable[[list[str]], ArrayLike]

_EXTRA_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_TEXTS_PER_CALL = 256
# Shorter jobs show nothing.
_QUIET_SECONDS = 2.0


def embed_texts(
    texts: Sequence[str], embed: Embed, *, n_threads: int
) -> NDArray[np.float32]:
    """One row for each text.

    A model, given by its name on the Hugging Face hub or by its folder, yields unit
    rows, which are cached on disk. A function, or an object's `encode` method, yields
    its rows as they are. Nothing identifies a function, so they are never cached.
    """
    # A SentenceTransformer is callable too, but only its `encode` takes texts.
    function = getattr(embed, "encode", embed)
    if not isinstance(embed, str | os.PathLike) and not callable(function):
        raise ValueError(
            "embed must be a model's name or folder, or a function from a list of "
            f"texts to a matrix, got {type(embed).__name__}"
        )
    if len(texts) == 0:
        return np.empty((0, 0), dtype=np.float32)
    if isinstance(embed, str | os.PathLike):
        return _embed_with_model(texts, embed, n_threads)
    return _embed_with_function(texts, function)  # type: ignore[arg-type]


def _embed_with_model(
    texts: Sequence[str], source: str | os.PathLike[str], n_threads: int
) -> NDArray[np.float32]:
    for package in _EXTRA_PACKAGES:
        if find_spec(package) is None:
            raise ValueError(
                f"the package {package} is needed to run a language model; "
                'in gabriq\'s source folder, run: pip install ".[text]"'
            )
    from .onnx_encoder import encode

    model = find_model(source)
    with closing(EmbeddingCache(model.fingerprint)) as cache:
        vectors = cache.read(texts)
        missing = [text for text in texts if text not in vectors]
        if missing:
            with (
                _progress_bar(len(missing)) as bar,
                closing(encode(model, missing, n_threads)) as results,
            ):
                for text, vector in results:
                    vectors[text] = vector
                    cache.add(text, vector)
                    bar.update()
    return np.stack([vectors[text] for text in texts])


def _embed_with_function(
    texts: Sequence[str], function: Callable[[list[str]], ArrayLike]
) -> NDArray[np.float32]:
    blocks: list[NDArray[np.float32]] = []
    with _progress_bar(len(texts)) as bar:
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = texts[start : start + _TEXTS_PER_CALL]
            block = _checked_vectors(function(list(batch)), batch)
            if blocks and block.shape[1] != blocks[0].shape[1]:
                raise ValueError(
                    f"embed returned vectors of {blocks[0].shape[1]} numbers, then of "
                    f"{block.shape[1]}; it is called on {_TEXTS_PER_CALL} texts at a "
                    "time, so fit it beforehand and keep its width fixed"
                )
            blocks.append(block)
            bar.update(len(batch))
    return np.concatenate(blocks)


def _checked_vectors(output: ArrayLike, texts: Sequence[str]) -> NDArray[np.float32]:
    rule = "embed must return one vector of numbers for each text, all of one length"
    try:
        matrix = csr_array(output).toarray() if issparse(output) else np.asarray(output)
        # The cast copies, since a function may reuse its buffer in the next call.
        with np.errstate(over="ignore"):
            vectors = matrix.astype(np.float32, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{rule}, but its {type(output).__name__} is no such matrix ({error})"
        ) from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or vectors.size == 0:
        raise ValueError(f"{rule}, got shape {vectors.shape} for {len(texts)} texts")
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        raise ValueError(
            "embed returned NaN, infinity or a number too large for float32 for the "
            f"text {texts[int(is_finite.argmin())][:60]!r}; return finite numbers"
        )
    return vectors


def _progress_bar(n_texts: int) -> "tqdm[NoReturn]":
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(
        total=n_texts,
        desc="gabriq embedding",
        unit=" texts",
        leave=False,
        delay=_QUIET_SECONDS,
        disable=not (is_terminal or "ipykernel" in sys.modules),
    )
