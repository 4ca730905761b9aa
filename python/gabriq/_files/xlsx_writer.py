"""A workbook of one sheet, in the parts that ECMA-376 requires.

openpyxl and XlsxWriter round floats to 16 digits, and take a Python call per cell.
"""

import datetime as dt
import re
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from gabriq._text.cells import Cells, concatenated, contiguous, joined, matches

from .columns import Column, Columns, by_type, is_numeric, plain, text_array
from .spell import as_text

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PARTS = {
    "worksheet": "worksheets/sheet1.xml",
    "styles": "styles.xml",
    "sharedStrings": "sharedStrings.xml",
}
_FORMATS = {
    "date": "yyyy\\-mm\\-dd",
    "timestamp": "yyyy\\-mm\\-dd\\ hh:mm:ss",
    "time": "hh:mm:ss",
    "duration": "[h]:mm:ss",
}
_UNFIT_FOR_XML = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\ufffe\uffff]"
_DAY = 86_400_000
_EPOCH = (dt.date(1970, 1, 1) - dt.date(1899, 12, 30)).days
_FIRST_DAY, _LAST_DAY = 61, 2_958_465
"""1 March 1900, before which Excel's calendar is wrong, and the end of 9999."""
_BATCH_CELLS = 500_000
_REMEDY = "write .csv or .parquet instead"


def write_xlsx(columns: Columns, header: list[str] | None, path: Path) -> None:
    n_rows = len(next(iter(columns.values()), ()))
    if n_rows >= 2**20 or len(columns) > 2**14:
        raise ValueError(f"{path.name}: the table is too large for Excel; {_REMEDY}")
    sheet = _Sheet()
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name, xml in _fixed_parts().items():
            book.writestr(name, _DECLARATION + xml)
        is_huge = n_rows * len(columns) > 2e7
        with book.open(f"xl/{_PARTS['worksheet']}", "w", force_zip64=is_huge) as file:
            corner = (
                f"{column_letters(len(columns) - 1)}{n_rows + (header is not None)}"
            )
            extent = f'<dimension ref="A1:{corner}"/>'
            file.write(f"{_DECLARATION}<worksheet {_MAIN}>{extent}<sheetData>".encode())
            if header is not None:
                titles = (text_array([title or None]) for title in header)
                file.write(sheet.rows(dict(zip(columns, titles, strict=True)), path))
            step = max(1000, _BATCH_CELLS // max(len(columns), 1))
            fitted = {name: _fitted(column) for name, column in columns.items()}
            for start in range(0, n_rows, step):
                batch = {name: c[start : start + step] for name, c in fitted.items()}
                file.write(sheet.rows(batch, path))
            file.write(b"</sheetData></worksheet>")
        book.writestr(f"xl/{_PARTS['sharedStrings']}", sheet.shared_strings())


class _Sheet:
    def __init__(self) -> None:
        self._n_rows = self._n_strings = 0
        self._strings: list[memoryview] = []

    def rows(self, columns: Columns, path: Path) -> memoryview:
        """The XML of the next rows."""
        first = self._n_rows + 1
        self._n_rows += len(next(iter(columns.values())))
        numbers = as_text(pa.array(np.arange(first, self._n_rows + 1)))
        cells = []
        for at, (name, column) in enumerate(columns.items()):
            try:
                values = self._values(column)
            except OverflowError:
                problem = f"column {name!r} has text too long for a cell in Excel"
                raise ValueError(f"{path.name}: {problem}; {_REMEDY}") from None
            cell = joined(
                f'<c r="{column_letters(at)}', numbers, '"', values, "</v></c>"
            )
            cells.append(cell.fill_null(""))
        return concatenated(joined('<row r="', numbers, '">', *cells, "</row>"))

    def shared_strings(self) -> bytes:
        start = f"{_DECLARATION}<sst {_MAIN}>".encode()
        return b"".join([start, *self._strings, b"</sst>"])

    def _values(self, column: Column) -> Cells:
        """What stands between each cell's address and the end of its value."""
        if isinstance(column, list):
            return by_type(
                column,
                lambda cells: self._values(_fitted(cells)),
                lambda others: self._texts(as_text(others)),
            )
        kind = column.type
        if types.is_boolean(kind):
            return joined(' t="b"><v>', as_text(column.cast(pa.int8())))
        if types.is_temporal(kind):
            name = next(name for name in _FORMATS if str(kind).startswith(name))
            days = pc.divide(_milliseconds(column).cast(pa.float64()), _DAY)
            return joined(f' s="{[*_FORMATS].index(name) + 1}"><v>', as_text(days))
        if not (is_numeric(kind) or types.is_decimal(kind)):
            return self._texts(column)
        text = as_text(column)
        infinities = pc.if_else(pc.ends_with(text, "inf"), text, None)
        return pc.coalesce(self._texts(infinities), joined("><v>", text))

    def _texts(self, text: Cells) -> Cells:
        """Stored as text, a cell is never run as a formula."""
        encoded = pc.dictionary_encode(contiguous(text))
        distinct = encoded.dictionary
        wide = pc.count_substring_regex(distinct, r"[\x{10000}-\x{10ffff}]")
        if (pc.max(pc.add(pc.utf8_length(distinct), wide)).as_py() or 0) >= 2**15:
            raise OverflowError
        items = joined('<si><t xml:space="preserve">', _escaped(distinct), "</t></si>")
        self._strings.append(concatenated(items))
        positions = pc.add(encoded.indices.cast(pa.int64()), self._n_strings)
        self._n_strings += len(distinct)
        return joined(' t="s"><v>', as_text(positions))


def _fitted(column: Column) -> Column:
    """The column, as text if Excel would change one of its values."""
    if isinstance(column, list):
        return column
    cells = plain(column)
    kind = cells.type
    if types.is_integer(kind) or types.is_decimal(kind):  # Excel keeps 15 digits.
        fits = not matches(as_text(cells), r"-?(\.?[0-9]){16,}").any()
    elif types.is_temporal(kind) and not types.is_interval(kind):
        fits = _is_in_calendar(cells)
    else:
        fits = types.is_floating(kind) or types.is_boolean(kind)
    return cells if fits else as_text(cells)


def _is_in_calendar(cells: Cells) -> bool:
    """Excel has no time zones, no negative times and nothing below a millisecond."""
    if getattr(cells.type, "tz", None):
        return False
    try:
        days = np.asarray(_milliseconds(cells).drop_null()) / _DAY
    except pa.ArrowInvalid:
        return False
    first = _FIRST_DAY if _is_moment(cells.type) else 0
    return bool(((first <= days) & (days < _LAST_DAY + 1)).all())


def _is_moment(kind: Any) -> bool:
    return bool(types.is_date(kind) or types.is_timestamp(kind))


def _milliseconds(cells: Cells) -> Cells:
    """Since midnight or Excel's day 0. Arrow refuses to drop a finer part."""
    if _is_moment(cells.type):
        return pc.add(cells.cast(pa.timestamp("ms")).cast(pa.int64()), _EPOCH * _DAY)
    if types.is_time(cells.type):
        return cells.cast(pa.time32("ms")).cast(pa.int32()).cast(pa.int64())
    return cells.cast(pa.duration("ms")).cast(pa.int64())


def _escaped(text: Cells) -> Cells:
    """For XML, and for Excel, which reads _x0041_ as the character of that number."""
    special = f"{_UNFIT_FOR_XML}|_x[0-9a-fA-F]{{4}}"
    if pc.any(pc.match_substring_regex(text, special)).as_py():
        unfit = re.compile(f"{_UNFIT_FOR_XML}|_(?=x[0-9a-fA-F]{{4}})")
        text = text_array(
            [unfit.sub(lambda c: f"_x{ord(c[0]):04X}_", t) for t in text.to_pylist()]
        )
    for character in "&<>\r":
        text = pc.replace_substring(text, character, f"&#{ord(character)};")
    return text


def column_letters(position: int) -> str:
    rest, last = divmod(position, 26)
    return (column_letters(rest - 1) if rest > 0 else "") + chr(ord("A") + last)


def _fixed_parts() -> dict[str, str]:
    def relations(targets: dict[str, str]) -> str:
        items = "".join(
            f'<Relationship Id="rId{at}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
            for at, (kind, target) in enumerate(targets.items(), 1)
        )
        namespace = f"{_SCHEMAS}/package/2006/relationships"
        return f'<Relationships xmlns="{namespace}">{items}</Relationships>'

    overrides = "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.{kind}+xml"/>'
        for kind, name in {"sheet.main": "workbook.xml", **_PARTS}.items()
    )
    formats = dict(enumerate(_FORMATS.values(), 164))  # Lower numbers are built in.
    codes = "".join(
        f'<numFmt numFmtId="{at}" formatCode="{code}"/>' for at, code in formats.items()
    )
    style = '<xf numFmtId="{}" fontId="0" fillId="0" borderId="0"{}/>'
    styles = "".join(
        style.format(at, ' xfId="0" applyNumberFormat="1"') for at in (0, *formats)
    )
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
            f'<Default Extension="rels" '
            f'ContentType="{_TYPE}package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{overrides}'
            "</Types>"
        ),
        "_rels/.rels": relations({"officeDocument": "xl/workbook.xml"}),
        "xl/_rels/workbook.xml.rels": relations(_PARTS),
        "xl/workbook.xml": (
            f'<workbook {_MAIN} xmlns:r="{_RELATIONS}"><sheets>'
            '<sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
        ),
        "xl/styles.xml": (
            f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts>"
            '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills><fill><patternFill patternType="none"/></fill>'
            '<fill><patternFill patternType="gray125"/></fill></fills>'
            "<borders><border><left/><right/><top/><bottom/></border></borders>"
            f"<cellStyleXfs>{style.format(0, '')}</cellStyleXfs>"
            f"<cellXfs>{styles}</cellXfs>"
            '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            "</styleSheet>"
        ),
    }
