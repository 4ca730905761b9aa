import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import arff

from gabriq._files import limits, read_table

EXPECTED = {"size": [1.5, -0.25], "kind": ["red oak", "Bär"]}
RECORDS = pd.DataFrame(EXPECTED).to_dict("records")
TEXTS = {
    "csv": "size,kind\n1.5,red oak\n-0.25,Bär\n",
    "jsonl": "".join(json.dumps(record) + "\r\n" for record in RECORDS),
    "json": json.dumps(RECORDS, indent=2),
    "arff": "% trees\n@RELATION t\n@attribute size real\n@attribute 'kind' string\n"
    "@data\n1.5, 'red oak'\n% checked\n-0.25,Bär\n",
}


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda data: zipped({"d/": "", "d/t": data, "__MACOSX/d/._t": "x"}),
}


@pytest.fixture
def read(tmp_path):
    def read(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("suffix", TEXTS)
def test_text_is_read_under_any_name_packed_or_piped(read, suffix, monkeypatch):
    data = TEXTS[suffix].encode()
    tables = [read(f"a.{suffix}", data), read("a.test", data)]
    tables += [read(f"a.{suffix}.{end}", pack(data)) for end, pack in PACKERS.items()]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    for table in [*tables, read_table("-")]:
        assert table.frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_that_is_cut_or_huge_is_refused(read, suffix, monkeypatch):
    packed = PACKERS[suffix](b"1,2\n" * 250_000)
    with pytest.raises(ValueError, match="cannot be read as a"):
        read(f"a.{suffix}", packed[:-9])
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1000)
    with pytest.raises(ValueError, match="unpacks to 1 MB"):
        read(f"a.{suffix}", packed)


def test_a_zip_of_several_files_is_refused(read):
    with pytest.raises(ValueError, match=r"holds files 'a\.csv', 'b\.csv'"):
        read("a.zip", zipped({"a.csv": "", "b.csv": ""}))


NESTED = (
    '{"id": 12345678901234567890123, "meta": {"kind": 1, "at": "2024-01-02"},'
    ' "v": [1, 2.50], "row": {"n": "1,5"}, "t": "\\ud83d"}\n'
    "\n"
    '{"id": 2, "v": null, "tags": [{"a": 1}]}\n'
)


def test_nested_fields_get_dotted_names_and_arrays_are_vectors(read):
    frame = read("a.jsonl", NESTED, label="meta.kind").frame
    assert list(frame) == ["id", "meta.kind", "meta.at", "v", "row.n", "t", "tags"]
    assert frame["meta.kind"].tolist() == [1, pd.NA]
    assert_array_equal(frame["v"][0], [1, 2.5])
    assert (frame["v"][1], frame["row.n"][0], frame["id"][1]) == (None, 1.5, "2")


def test_json_records_come_back_as_they_came(read, tmp_path):
    table, out = read("a.jsonl", NESTED, label="meta.kind"), tmp_path / "b.jsonl"
    table.write(out, pd.DataFrame({"row": [0, 1]}))
    first, _, second = NESTED.splitlines()
    assert (
        out.read_text() == f'{first[:-1]}, "row_2": 0}}\n{second[:-1]}, "row_2": 1}}\n'
    )
    table.write(out, labels={1: 7})
    assert out.read_text() == f'{first}\n{second[:-1]}, "meta": {{"kind": 7}}}}\n'


def test_records_may_be_wrapped_in_an_object(read):
    text = json.dumps({"version": 2, "data": RECORDS})
    assert read("a.json", text).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": 1}\n\n{"x": 2,}\n', "line 3 cannot be read as JSON"),
        ('{"x": 1}\n[2]\n', "line 2 has no object"),
        ('[{"x": 1},\n{"x": 2}', "line 2 .*array does not end"),
        ('{"x": 1.5}\n{"x": 2}\n{"x": "2.o"}', "line 3, column 'x': '2.o'"),
        (pd.DataFrame(EXPECTED).to_json(), 'orient="records"'),
        pytest.param('{"x":' * 100_000, "nested too deeply", id="deep"),
        ("[]", "no rows"),
    ],
)
def test_a_fault_in_json_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.json", text)


HEAD = "@relation r\n@attribute x numeric\n@attribute kind {b, a, 'c, d'}\n@data\n"


def test_arff_is_read_as_scipy_reads_it(read):
    text = HEAD + "1e-3,a\n?,b\n2,?\n"
    expected, _ = arff.loadarff(io.StringIO(text))
    frame = read("a.arff", text, label="kind").frame
    assert_array_equal(frame["x"], expected["x"])
    assert frame["kind"].cat.categories.tolist() == ["b", "a", "c, d"]
    assert frame["kind"].cat.codes.tolist() == [1, 0, -1]


def test_a_sparse_arff_row_is_filled_with_zeros(read):
    frame = read("a.arff", HEAD + "{1 'c, d'}\n{0 2.5}\n{}\n{0 ?}").frame
    assert_array_equal(frame["x"], [0, 2.5, 0, np.nan])
    assert frame["kind"].tolist() == ["c, d", "b", "b", "b"]


@pytest.mark.parametrize("row", ["1", "1,a,b", "x,a", "1,'a", "{2 1}"])
def test_a_fault_in_arff_is_named_by_its_line(read, row):
    with pytest.raises(ValueError, match=r"a\.arff: line 7"):
        read("a.arff", f"{HEAD}1,a\n\n{row}\n")
