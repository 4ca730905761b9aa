"""Fuzz the table reader: ``python fuzz/tables.py SECONDS [SEED]``.

A damaged file must give a ValueError or OSError of gabriq's own, or a table that can
be written back with all its rows. The first file of each other outcome is kept, and so
is one that ends the process or takes ten seconds.
"""

import csv
import faulthandler
import gzip
import io
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq

import gabriq
from gabriq._files import read_table

PACKAGE = Path(gabriq.__file__).parent
TOKENS = [
    *(bytes([byte]) for byte in b",;\t| \"'\n\r.-#%=\0\xff\x0c\x1a\xa0"),
    *b'"" NA inf 1e999 1,5 1.234 Total cm kind True 99999999999999999999 0'.split(),
    *(b"\r\n", b"\n\n", b",,,\n", b"\xef\xbb\xbf", b"\xc2\xa0", b"\na note\n"),
    *b"{ } [ ] ( ) : < ? \\ null @data 12% \\ud83d [1,2] {} 1e5".split(),
    *(b"_x000D_", b"<f>1</f>"),
]


def seed_files(folder):
    rng = np.random.default_rng(0)
    X, kinds = rng.normal(size=(9, 2)).round(3), rng.choice(["a b", "Käfer"], 9)
    frame = pd.DataFrame({"n": range(9), "x": X[:, 0], "z": X[:, 1], "kind": kinds})
    frame.to_csv(folder / "commas.csv", index=False)
    frame.to_csv(folder / "european.csv", sep=";", decimal=",")
    frame.to_csv(folder / "r.txt", sep=" ", index_label=False)
    frame.to_csv(folder / "bare.tsv", sep="\t", header=False)
    frame["x"][:3].to_csv(folder / "narrow.csv", index=False)
    frame.to_excel(folder / "sheet.xlsx", index=False)
    frame.assign(v=list(X)).to_parquet(folder / "arrow.parquet", compression=None)
    rich = frame.assign(v=X.tolist(), note='a "b",\nc', day=pd.Timestamp("2024-01-02"))
    rich.to_csv(folder / "quoted.csv", index=False)
    rich.to_excel(folder / "rich.xlsx", index=False)
    nested = rich.drop(columns="day").assign(meta=[{"a": n} for n in range(9)])
    nested.to_json(folder / "lines.jsonl", orient="records", lines=True)
    nested.to_json(folder / "array.json", orient="records", indent=1)
    (folder / "packed.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    (folder / "weka.arff").write_text(
        "% c\n@relation r\n@attribute x real\n@attribute 'a b' string\n"
        "@attribute kind {u,'v w'}\n@data\n1.5,'it\\'s',u\n?,b,'v w'\n{0 2, 2 u}\n"
    )
    np.save(folder / "array.npy", X)
    np.savez(folder / "arrays.npz", X=X, kind=kinds)
    return [(path.suffix, path.read_bytes()) for path in sorted(folder.iterdir())]


def mutated(data, rng):
    if zipfile.is_zipfile(io.BytesIO(data)) and rng.random() < 0.9:
        return with_mutated_member(data, rng)  # Or only the checksum would be tested.
    for _ in range(rng.choice([1, 1, 2, 4, 8])):
        at = rng.randrange(len(data) + 1)
        piece = data[rng.randrange(len(data) + 1) :][: rng.randrange(40)]
        new = rng.choice([*[rng.choice(TOKENS)] * 3, rng.randbytes(1), piece, b""])
        removed = rng.choice([0, 0, len(new), len(new), 1, 5, rng.randrange(200)])
        data = data[:at] + new + data[at + removed :]
    return data


def with_mutated_member(data, rng):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        names = old.namelist()
        victim = rng.choice([n for n in names if "sheet1" in n] * 9 + names)
        for name in names:
            member = old.read(name)
            new.writestr(name, mutated(member, rng) if name == victim else member)
    return packed.getvalue()


def use(path, rng):
    options = {
        "label": rng.choice([None, "kind"]),
        "decimal": rng.choice([None, None, ".", ","]),
        "header": rng.choice([None] * 6 + [0, 1, 2]),
        "quotes": rng.choice([None] * 4 + [True, False]),
    }
    table = read_table(path, **options)
    suffix = rng.choice([".csv", ".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
    n_rows, out = len(table.frame), path.with_name("out" + suffix)
    labels = {0: table.frame[table.label].iloc[-1]} if table.label else None
    table.write(out, pd.DataFrame({"_row": range(n_rows)}), labels=labels)
    assert len(table.original()) == n_rows > 0
    assert last_column(out, table) == list(range(n_rows))
    table.write(out, labels=labels)


def last_column(path, table):
    """As another library reads it."""
    if path.suffix == ".parquet":
        return pq.read_table(path)["_row"].to_pylist()
    if path.suffix == ".xlsx":
        return [row[-1] for row in openpyxl.load_workbook(path).active.values][1:]
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line)["_row"] for line in file]
        separator = "\t" if path.suffix == ".tsv" else table.stored.style.separator
        _, *rows = csv.reader(file, delimiter=separator, strict=True)
        return [int(row[-1]) for row in rows]


def is_explained(error):
    """Whether gabriq raised it, and does more than repeat a library's words."""
    if not isinstance(error, ValueError | OSError):
        return False
    if error.__cause__ and str(error).endswith(str(error.__cause__)):
        return is_explained(error.__cause__)
    origin = traceback.extract_tb(error.__traceback__)[-1]
    return Path(origin.filename).is_relative_to(PACKAGE) and "raise" in origin.line


def main(seconds, seed=0):
    folder, rng = Path(tempfile.mkdtemp(prefix="gabriq-fuzz-")), random.Random(seed)
    print(f"Files are in {folder}", flush=True)
    seeds, finds, n_runs = seed_files(folder), set(), 0
    warnings.simplefilter("error")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        suffix, data = rng.choice(seeds)
        path = folder / f"current{suffix}"
        path.write_bytes(mutated(data, rng))
        faulthandler.dump_traceback_later(10, exit=True)
        n_runs += 1
        try:
            use(path, rng)
        except Exception as error:
            cause = error.__cause__ or error
            frames = traceback.extract_tb(cause.__traceback__)
            ours = [f for f in frames if Path(f.filename).is_relative_to(PACKAGE)]
            place = f"{ours[-1].name}:{ours[-1].lineno}" if ours else "the check"
            if not is_explained(error) and (type(cause), place) not in finds:
                finds.add((type(cause), place))
                kept = path.rename(folder / f"find{len(finds)}{suffix}")
                print(f"{kept.name} at {place}: {cause!r:.200}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{n_runs:,} files, {len(finds)} finds")
    return bool(finds)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
