"""Keeping one model's vectors on disk, each under the SHA-256 sum of its text.

SQLite's transactions make the file safe against a kill and against other processes.
The cache only saves time, so its failure is a warning and the work goes on.
"""

import os
import sqlite3
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_FOLDER_VARIABLE = "GABRIQ_CACHE"
_STORED_TYPE = "<f4"
# The most work that a kill can lose. Saving each vector would wait on the disk.
_SAVE_SECONDS = 1.0
_LOCK_SECONDS = 10.0


class EmbeddingCache:
    """The stored vectors of the model with this fingerprint. Close it to save them."""

    def __init__(self, fingerprint: str) -> None:
        self._place = "its folder"
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._saved_at = time.monotonic()
        with self._giving_up_on_failure():
            from sklearn.datasets import get_data_home  # slow to import

            home = os.environ.get(_FOLDER_VARIABLE) or Path(get_data_home(), "gabriq")
            path = Path(home, "embeddings", f"{fingerprint}.sqlite").expanduser()
            self._place = str(path)
            # Vectors reveal something of their texts, so other users are kept out.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=_LOCK_SECONDS)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
            )

    def read(self, texts: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """The vectors of those texts that have one."""
        found: dict[str, NDArray[np.float32]] = {}
        if self._database is None:
            return found
        query = "SELECT vector FROM vectors WHERE key = ?"
        with self._giving_up_on_failure():
            for text in texts:
                for (stored,) in self._database.execute(query, (_key(text),)):
                    found[text] = np.frombuffer(stored, dtype=_STORED_TYPE)
        return found

    def add(self, text: str, vector: NDArray[np.float32]) -> None:
        self._unsaved.append((_key(text), vector.astype(_STORED_TYPE).tobytes()))
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._save()

    def close(self) -> None:
        self._save()
        self._disconnect()

    def _save(self) -> None:
        if self._database is not None and self._unsaved:
            with self._giving_up_on_failure(), self._database:
                self._database.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?)", self._unsaved
                )
        self._unsaved.clear()
        self._saved_at = time.monotonic()

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def _giving_up_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._disconnect()
            warnings.warn(
                f"Embeddings are not being cached in {self._place} ({error}). Delete "
                f"the file if it is damaged, or set {_FOLDER_VARIABLE} to a writable "
                "folder with free space.",
                RuntimeWarning,
                stacklevel=3,
            )


def _key(text: str) -> bytes:
    return sha256(text.encode(errors="surrogatepass")).digest()
