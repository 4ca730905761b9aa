from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gabriq._text.numbers import parse_numbers

MANY = [f"{number}.5" for number in range(30)]
NAN = np.nan


def parse(cells, dtype=object, **options):
    return parse_numbers(pd.Series(cells, dtype=dtype, name="x"), **options)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " -2 ", None, "1e-3", "+.5"], [1.5, -2, NAN, 0.001, 0.5]),
        (["1,5", "n/a", "-0,25", "."], [1.5, NAN, -0.25, NAN]),
        (["1,234", "987"], [1234, 987]),
        (["1.234", "987"], [1.234, 987]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,23,456", "7"], [123456, 7]),
        (["1 234,5 €", "\N{MINUS SIGN}2 €", "1'000"], [1234.5, -2, 1000]),
        (["$1,200.50", "($3.25)", "-$1", "2.5-"], [1200.5, -3.25, -1, -2.5]),
        (["12.3%", "0.5", "0"], [0.123, 0.5, 0]),
        (["<0.2", "> 99", *MANY], [0.2, 99, *map(float, MANY)]),
        (["?", None, "#DIV/0!"], [NAN] * 3),
        (["-inf", "1"], [-np.inf, 1]),
        ([], []),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected, dtype):
    assert_array_equal(parse(cells, dtype), expected)
    assert_array_equal(parse(cells[::-1], dtype), expected[::-1])


def test_stored_numbers_say_nothing_about_the_decimal_mark():
    cells = [1.234, "2,5", 7, Decimal("0.1"), None, np.float32(0.5), pd.NA]
    assert_array_equal(parse(cells), [1.234, 2.5, 7, 0.1, NAN, 0.5, NAN])


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("unit", ["", "$"])
def test_every_digit_is_kept(mark, unit):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000)
    cells = [unit + repr(value).replace(".", mark) for value in values.tolist()]
    assert_array_equal(parse(cells), values)
    assert_array_equal(parse([*values.tolist(), "1"])[:-1], values)


@pytest.mark.parametrize("top", [2**53 + 1, 2**63 - 1, 2**64 - 1])
def test_long_integers_stay_exact_beside_gaps(top):
    assert parse([str(top), "NA", "+1"]).dropna().tolist() == [top, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4"] * 50 + ["5+"] * 2,
        ["2", "3", "4", "5+"],
        ["<5", ">5"] * 9,
        ["1", "1-", "2", "2-"],
        ["12345678901234567890123", "1"],
        [10**25, 1],
        ["0x1F", "0x20"],
        [*MANY, "A/5 211", "PC 17", "C.A. 3", "W 9"],
        ["oak", "elm\udc80"] * 900,
        [True, False],
        [np.zeros(2), b"\xff"],
    ],
)
def test_codes_and_categories_are_no_numbers(cells):
    assert parse(cells) is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*MANY, "1.o"], "row 30, column 'x': '1.o' is not a number.*--kind"),
        ([*MANY, *["pending"] * 4], "row 30, column 'x': 'pending'"),
        (["1,5", "2,5", "3.5"], "row 2.*'3.5' .* decimal mark ','"),
        (["12%", "15"], "row 1.*'15' stands among percentages"),
        (["1,234", "1.234"], "row 0.*--decimal"),
    ],
)
def test_a_bad_cell_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        parse(cells)


def test_a_word_that_many_cells_share_is_missing_and_is_named():
    numbers = parse([*MANY, *["pending"] * 10, "<1"])
    assert_array_equal(numbers, [*map(float, MANY), *[NAN] * 10, 1])
    assert numbers.attrs["notes"] == [
        "In column 'x', read a cell such as <2 as its limit.",
        "In column 'x', read 'pending' as a missing value.",
    ]
    with pytest.raises(ValueError, match="'oak' is not a number"):
        parse(["oak"] * 10, strict=True)


def test_a_declared_column_is_numbers_or_an_error():
    assert parse(["1" + "0" * 22, "1"], strict=True).tolist() == [1e22, 1]
    with pytest.raises(ValueError, match=r"line 3, column 'x': '5\+'"):
        parse(["4", "5+", "5+"], strict=True, locate=lambda at: f"line {at + 2}")


def test_the_option_settles_the_mark_and_the_index_is_kept():
    column = pd.Series(["1.234", "2,5"], index=["a", "a"])
    assert list(parse_numbers(column, decimal=",").items()) == [("a", 1234), ("a", 2.5)]
