"""Telling which texts may be one word, typed in different ways."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0*")


def encodable(value: Any) -> Any:
    """Spell out lone surrogates, as file names may have, which Arrow cannot hold."""
    is_text = isinstance(value, str) and not value.isascii()
    return value.encode(errors="backslashreplace").decode() if is_text else value


def tidy(text: str) -> str:
    """Without stray spaces, a final full stop or Unicode's alternative forms."""
    text = " ".join(normalize("NFKC", text).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text.removesuffix(".") or text


def label_key(label: Any) -> Any:
    """What all spellings of a label share. The number 1 is spelt 1 or 1.0."""
    is_number = isinstance(label, int | float) and not isinstance(label, bool)
    return tidy(str(label)).casefold() if is_number or isinstance(label, str) else label


def is_symbol(word: Any, other: Any) -> bool:
    """Whether two spellings differ in a case that may have meaning, as Aa and aa do."""
    if not isinstance(word, str) or not isinstance(other, str):
        return False
    word, other = tidy(word), tidy(other)
    return word != other and (_has_meaningful_case(word) or _has_meaningful_case(other))


def category_keys(words: Sequence[str]) -> list[str]:
    """What the spellings of each category share, given a column's distinct words."""
    tidied = [tidy(word) for word in words]
    folded = [word.casefold() for word in tidied]
    n_spellings = Counter(key for key, _ in set(zip(folded, tidied, strict=True)))
    exact = {
        key
        for key, word in zip(folded, tidied, strict=True)
        if n_spellings[key] > 1 and _has_meaningful_case(word)
    }
    return [w if key in exact else key for key, w in zip(folded, tidied, strict=True)]


def _has_meaningful_case(word: str) -> bool:
    """The letter a, the element Co, the genotype AaBb; not the words no, YES or Oak."""
    if len(word) < 3:
        return word.casefold() not in ("no", "ok")
    return not (
        word.islower() or word.isupper() or word.istitle() or word[1:].islower()
    )
