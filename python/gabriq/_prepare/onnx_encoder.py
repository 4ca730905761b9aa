"""Running a language model with onnxruntime. Importing this needs the extra `text`.

A text's vector must not depend on its company or on the threads. So a batch holds
texts of one length in tokens, which need no padding, and runs on a single thread.
"""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

# Unless this is set before its import, onnxruntime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from .model_files import Model, broken_model

Floats = NDArray[np.float64]

# Texts tokenized at once, which bounds the memory of their tokens.
_WINDOW_TEXTS = 4096
_BATCH_TOKENS = 512
_POOLED_OUTPUT = "sentence_embedding"
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
_FATAL_ONLY = 4

# From (n_texts, n_tokens, width) to (n_texts, width).
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(
        states, axis=1, weights=np.arange(1, states.shape[1] + 1)
    ),
    "lasttoken": lambda states: states[:, -1],
}


class _Tokenized(NamedTuple):
    text: str
    ids: list[int]


def encode(
    model: Model, texts: Sequence[str], n_threads: int
) -> Generator[tuple[str, NDArray[np.float32]]]:
    """Yield each text with its unit vector, in any order. Close it to stop the work."""
    pool = ThreadPoolExecutor(n_threads)
    try:
        network = _Network(model)
        # Sorting puts texts of like length in one window, where they can share a batch.
        by_length = sorted(texts, key=len)
        for start in range(0, len(texts), _WINDOW_TEXTS):
            batches = network.batches(by_length[start : start + _WINDOW_TEXTS])
            results = pool.map(network.run, batches)
            for batch, vectors in zip(batches, results, strict=True):
                yield from zip((item.text for item in batch), vectors, strict=True)
    except MemoryError:
        raise
    except Exception as error:
        # onnxruntime's errors have no narrower base.
        raise broken_model(model.name, error) from error
    finally:
        pool.shutdown(cancel_futures=True)


class _Network:
    """A model loaded for use. Several threads may call `run` at once."""

    def __init__(self, model: Model) -> None:
        self._settings = model.settings
        tokenizer = Tokenizer.from_file(model.tokenizer)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(model.settings.max_tokens)
        self._tokenizer = tokenizer.compile()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            model.graph, options, providers=["CPUExecutionProvider"]
        )
        self._output = self._choose_output()
        # A model quantized at run time takes its scale from the whole batch.
        is_quantized = b"DynamicQuantize" in model.graph.read_bytes()
        self._batch_tokens = 1 if is_quantized else _BATCH_TOKENS

    def _choose_output(self) -> str:
        outputs = [output.name for output in self._session.get_outputs()]
        if _POOLED_OUTPUT in outputs:
            return _POOLED_OUTPUT
        if self._settings.later_layers:
            layers = ", ".join(self._settings.later_layers)
            raise ValueError(f"its ONNX file lacks its last layers: {layers}")
        for name in _TOKEN_OUTPUTS:
            if name in outputs:
                return name
        raise ValueError(
            f"it gives {outputs}, where an embedding model gives one of "
            f"{[_POOLED_OUTPUT, *_TOKEN_OUTPUTS]}"
        )

    def batches(self, texts: list[str]) -> list[list[_Tokenized]]:
        items = sorted(map(self._tokenize, texts), key=lambda item: len(item.ids))
        batches: list[list[_Tokenized]] = []
        for n_tokens, group in groupby(items, key=lambda item: len(item.ids)):
            alike, size = list(group), max(1, self._batch_tokens // n_tokens)
            batches += (alike[i : i + size] for i in range(0, len(alike), size))
        return batches

    def _tokenize(self, text: str) -> _Tokenized:
        # The tokenizer refuses half a surrogate pair, as a cut emoji leaves in JSON.
        clean = text.encode(errors="replace").decode()
        cased = clean.lower() if self._settings.lower_case else clean
        ids = self._tokenizer.encode(cased).ids
        if not ids:
            raise ValueError(f"it finds no token in the text {text[:60]!r}")
        return _Tokenized(text, ids)

    def run(self, batch: list[_Tokenized]) -> NDArray[np.float32]:
        ids = np.array([item.ids for item in batch])
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        inputs = {
            slot.name: known[slot.name].astype(
                np.int32 if slot.type == "tensor(int32)" else np.int64
            )
            for slot in self._session.get_inputs()
            if slot.name in known
        }
        vectors = self._session.run([self._output], inputs)[0].astype(np.float64)
        if not np.isfinite(vectors).all():
            raise ValueError("it gives NaN or infinity")
        if self._output != _POOLED_OUTPUT:
            modes = self._settings.pooling
            vectors = np.hstack([_POOLINGS[mode](vectors) for mode in modes])
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1), dtype=np.float32)
