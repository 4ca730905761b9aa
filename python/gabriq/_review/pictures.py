"""The image files that a table names."""

from pathlib import Path

import pandas as pd

from gabriq._text.cells import sample

# No SVG, which can hold scripts.
MEDIA_TYPES = {
    **{f".{kind}": f"image/{kind}" for kind in ("avif", "bmp", "gif", "png", "webp")},
    **dict.fromkeys((".jpg", ".jpeg"), "image/jpeg"),
}
_MOST_COLUMNS = 3


class Pictures:
    def __init__(self, cells: pd.DataFrame, folder: Path) -> None:
        self._cells, self._folder = cells, folder.resolve()
        some = cells.iloc[sample(len(cells))]
        self.columns = [
            at
            for at, (_, column) in enumerate(some.items())
            if column.dtype.kind == "O" and any(map(_names_an_image, column))
        ][:_MOST_COLUMNS]

    def file(self, row: int, column: int) -> Path | None:
        """Only a file under the data's folder, even after links are followed."""
        if column not in self.columns or not 0 <= row < len(self._cells):
            return None
        if not _names_an_image(cell := self._cells.iat[row, column]):
            return None
        name = str(cell).strip().replace("\\", "/")
        if name.startswith("//"):  # Windows would ask that host for it.
            return None
        try:
            path = (self._folder / name).resolve(strict=True)
        except (OSError, ValueError, RuntimeError):
            return None
        is_allowed = path.is_relative_to(self._folder) and _names_an_image(path.name)
        return path if is_allowed and path.is_file() else None


def _names_an_image(cell: object) -> bool:
    return isinstance(cell, str) and cell.rstrip().lower().endswith(tuple(MEDIA_TYPES))
