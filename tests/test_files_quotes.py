import csv
import io
import random

import pytest

from gabriq._files import read_table, records
from gabriq._files.records import Text


def random_text(rng, pieces, longest):
    return "".join(rng.choices(pieces, k=rng.randrange(longest)))


def as_rows(columns):
    return list(zip(*(cells.to_pylist() for cells in columns), strict=True))


@pytest.mark.parametrize("separator", ",\t|")
def test_both_parsers_read_what_the_csv_module_writes(separator):
    rng = random.Random(0)
    for _ in range(200):
        rows = [
            ("k", *(random_text(rng, 'aä ,\t|"\r\n', 5) or None for _ in range(2)))
            for _ in range(4)
        ]
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        file = io.StringIO(newline="")
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
        text = Text(file.getvalue().encode(), separator)
        assert as_rows(text.columns_by_arrow()) == rows
        assert as_rows(text.columns_by_record(3, 3)) == rows


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("quotes", [True, False])
@pytest.mark.slow
def test_arrow_gets_no_text_that_it_would_read_differently(separator, quotes):
    rng, n_compared = random.Random(0), 0
    for _ in range(1500):
        data = random_text(rng, 'aaa,,"" \t\r\n\xa0\x1c', 12).encode()
        text = Text(data, separator, quotes)
        if quick := text.columns_by_arrow():
            slow = text.columns_by_record(len(quick), len(quick))
            assert as_rows(quick) == as_rows(slow), data
            n_compared += 1
    assert n_compared > 200


def test_a_line_break_in_a_cell_survives_the_end_of_a_block():
    rows = records._BLOCK_SIZE // 8
    text = Text(b"a,bbb\n" + b'a,"\r\n"\r\n' * rows, ",")
    for padding in range(8):
        data = b"a" * padding + text.data
        assert set(Text(data, ",").columns(2, 2)[1].unique().to_pylist()) == {
            "bbb",
            "\r\n",
        }


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("order", ["n note kind", "note kind", "kind n note"])
@pytest.mark.parametrize("last", [21, 90])
def test_two_stray_quotes_swallow_no_rows(tmp_path, separator, order, last):
    notes = [f"note {row}" for row in range(120)]
    notes[20], notes[last] = '"Big one', 'about 5"'
    rows = [
        {"n": str(n * n), "note": t, "kind": "ab"[n % 2]} for n, t in enumerate(notes)
    ]
    lines = [order.split(), *([row[name] for name in order.split()] for row in rows)]
    (path := tmp_path / "a.txt").write_text("\n".join(map(separator.join, lines)))
    with pytest.raises(ValueError, match=r"line 22 has a quote.*--no-quotes"):
        read_table(path)
    assert read_table(path, quotes=False).frame["note"].tolist() == notes
    assert len(read_table(path, quotes=True).frame) == 120 - (last - 20)


def test_real_texts_of_several_lines_are_read(tmp_path):
    texts = [
        f"Hello, {row}\nbye" if row % 3 else f"Dear {row},\n\nno" for row in range(30)
    ]
    with (path := tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("text", "kind"), *zip(texts, "ab" * 15, strict=True)]
        )
    table = read_table(path)
    assert (table.frame["text"].tolist(), table.notes) == (texts, ())


def test_a_quote_that_closes_inside_a_cell_is_named(tmp_path):
    (path := tmp_path / "a.csv").write_text('n,note\n1,a 5" nail\n2,"Big" one\n')
    with pytest.raises(ValueError, match="line 3 has a quote"):
        read_table(path)


def test_spaces_may_stand_around_a_quoted_cell(tmp_path):
    (path := tmp_path / "a.csv").write_text('n, "note"\n1, "a, b" \n2, c\n')
    assert read_table(path).frame["note"].tolist() == ["a, b", "c"]


def test_one_text_that_happens_to_look_like_two_rows_is_read(tmp_path):
    texts = ["Hello,\nbye"] * 20 + ["It cost 1,000\nand broke"]
    with (path := tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "stars"), *((text, 4) for text in texts)])
    assert read_table(path).frame["text"].tolist() == texts
