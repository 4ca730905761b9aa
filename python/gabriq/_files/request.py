"""What the user says about a file."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from gabriq._text.names import folded


@dataclass(frozen=True)
class Request:
    """The arguments of `read_table`, which explains them."""

    label: str | None = None
    as_text: Collection[str] = ()
    only: Collection[str] | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    quotes: bool | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or mark in '"\r\n\0' or mark > "~"):
            raise ValueError(
                f"the separator must be one ASCII character, tab or space, not {mark!r}"
            )

    def keeps_text(self, name: str) -> bool:
        """Whether the text of this column must not be parsed."""
        is_unwanted = self.only is not None and folded(name) not in self._only
        return is_unwanted or folded(name) in self._as_text

    @cached_property
    def _as_text(self) -> set[str]:
        return set(map(folded, self.as_text))

    @cached_property
    def _only(self) -> set[str]:
        return set(map(folded, self.only or ()))
