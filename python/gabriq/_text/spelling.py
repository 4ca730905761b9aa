"""Telling which texts are one word, typed in different ways."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray


def encodable(value: Any) -> Any:
    """Spell out lone surrogates, as file names may have, which Arrow cannot hold."""
    is_text = isinstance(value, str) and not value.isascii()
    return value.encode(errors="backslashreplace").decode() if is_text else value


def tidy(text: str) -> str:
    """Without stray spaces, a final full stop or Unicode's alternative forms."""
    text = " ".join(normalize("NFKC", text).split())
    return text.removesuffix(".") or text


def usual_spellings(words: Sequence[Any], counts: NDArray[Any]) -> NDArray[np.intp]:
    """For each of the distinct ``words``, the position of its commonest spelling."""
    usual = np.arange(len(words))
    first: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        if isinstance(words[at], str):
            usual[at] = first.setdefault(_key(words[at]), at)
    return usual


def _key(word: str) -> str:
    word = tidy(word)
    # In a symbol, the case has meaning: the letter a, the genotype Aa, the element Co.
    is_symbol = len(word) < 3 and word.casefold() not in ("no", "ok")
    return word if is_symbol else word.casefold()
