"""What calamine does not tell about a sheet of an .xlsx file, or tells too late."""

import re
from typing import BinaryIO
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile, is_zipfile

from .limits import MAX_EMPTY_CELLS, RefusalError
from .xlsx_writer import column_letters


class Survey:
    """The extent of a sheet's values, and its first formula that has none."""

    def __init__(self) -> None:
        self.uncalculated: str | None = None
        self._n_filled = self._last_row = self._last_column = 0
        self._row = self._column = 0
        self._columns = {"": 0}
        self._lacks_value = self._is_text = False
        self._element = ""

    def run(self, xml: bytes) -> None:
        parser = ParserCreate()
        parser.StartElementHandler = self._start
        if re.search(rb"[<:]f[\s>/]", xml):
            parser.CharacterDataHandler = self._characters
        parser.Parse(xml, True)
        self._leave_cell()

    def check_extent(self, title: str) -> None:
        """calamine allocates the whole rectangle, and ends the process if it cannot."""
        if self._last_row * self._last_column - self._n_filled > MAX_EMPTY_CELLS:
            column = column_letters(self._last_column - 1)
            raise RefusalError(
                f"sheet {title!r} reaches to column {column} "
                f"and row {self._last_row}, with over {MAX_EMPTY_CELLS:,} empty cells; "
                "delete any stray cell, choose another --sheet, or save it as CSV"
            )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._element = element = tag.rpartition(":")[2]
        if element == "c":
            self._leave_cell()
            self._is_text = attributes.get("t") == "str"
            self._move_to(attributes.get("r", ""))
        elif element in ("v", "is"):
            self._n_filled += 1
            self._last_row = max(self._last_row, self._row)
            self._last_column = max(self._last_column, self._column)
            # A formula's result may be an empty text.
            self._lacks_value &= not (self._is_text or element == "is")
        elif element == "f" and self._column:
            self._lacks_value = True
        elif element in ("row", "extLst"):
            self._leave_cell()
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def _characters(self, text: str) -> None:
        self._lacks_value &= not (self._element == "v" and text.strip())

    def _move_to(self, address: str) -> None:
        """Without an address, a cell follows the one before it."""
        letters = address.rstrip("0123456789")
        if letters not in self._columns:
            digits = [ord(c) - ord("A") + 1 for c in letters.upper().strip("$")]
            self._columns[letters] = sum(d * 26**i for i, d in enumerate(digits[::-1]))
        self._column = self._columns[letters] or self._column + 1
        self._row = int(address[len(letters) :] or self._row)

    def _leave_cell(self) -> None:
        if self._lacks_value and self.uncalculated is None:
            self.uncalculated = f"{column_letters(self._column - 1)}{self._row}"
        self._lacks_value = False


def survey(file: BinaryIO, title: str) -> Survey:
    """An empty survey, if the workbook is in another format."""
    result = Survey()
    if not is_zipfile(file):
        return result
    with ZipFile(file) as book:
        members = {name.replace("\\", "/").lower(): name for name in book.namelist()}
        if "xl/workbook.xml" not in members:
            return result
        sheets = fromstring(book.read(members["xl/workbook.xml"])).iterfind(
            ".//{*}sheet"
        )
        sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
        key = next(value for name, value in sheet.items() if name.endswith("}id"))
        relations = fromstring(book.read(members["xl/_rels/workbook.xml.rels"]))
        target = {r.get("Id"): r.get("Target", "") for r in relations}[key].lower()
        name = "xl/" + target.lstrip("/").removeprefix("xl/")
        result.run(book.read(members[name]))
    return result
