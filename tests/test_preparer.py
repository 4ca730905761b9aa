"""The fitted Preparer, and the signal that it keeps."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from gabriq import Preparer, audit, compare_clusterings, correlation_study
from gabriq.cli import main
from tables import assert_finds, trees

FRAME, WRONG = trees()
RNG = np.random.default_rng(1)
MOMENTS = pd.Series(
    pd.Timestamp("2019-03-01")
    + pd.to_timedelta(RNG.integers(24 * 1500, size=1500), "h")
)


def business(n=300):
    rng = np.random.default_rng(2)
    return FRAME.assign(
        id=np.arange(n) + 1,
        shop=rng.choice([f"shop {s}" for s in range(45)], n),
        size=pd.Categorical(rng.choice(list("SML"), n), list("SML"), ordered=True),
        till=pd.Categorical(rng.choice(["7", "10", "300"], n)),
        sold=MOMENTS[:n],
        waited=pd.to_timedelta(rng.integers(900, size=n), "s"),
        paid=pd.array(rng.choice([True, False, None], n), dtype="boolean"),
        items=pd.array(rng.choice([1, 2, 5, None], n), dtype="Int64"),
        note=[" ".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(n)],
        vector=list(rng.normal(size=(n, 3))),
    )


@parametrize_with_checks([Preparer()])
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_new_rows_land_where_the_same_rows_did():
    table = business()
    preparer = pickle.loads(pickle.dumps(Preparer().fit(table, "kind")))
    points = Preparer().fit_transform(table, "kind")
    assert_array_equal(points, audit(table, "kind").points)
    new = table.drop(columns=["id", "kind"]).iloc[::-1, ::-1].assign(extra=1)
    assert_allclose(preparer.transform(new)[::-1], points, atol=1e-6)
    for row in range(5):
        assert_allclose(
            preparer.transform(table[row : row + 1]), points[[row]], atol=1e-6
        )
    outputs = preparer.columns_["outputs"]
    assert_allclose(points[:, outputs["bark"]], scale(table[["bark"]]), atol=1e-12)
    assert preparer.get_feature_names_out()[outputs["till"]].tolist() == [
        "till[0]",
        "till[1]",
        "till[2]",
    ]
    assert not preparer.transform(table[:1].assign(shop="new"))[
        :, outputs["shop"]
    ].any()
    with pytest.raises(ValueError, match="lacks the column 'shop'"):
        preparer.transform(table.drop(columns="shop"))


def test_it_serves_a_regression():
    table = pd.DataFrame(
        {"soil": RNG.choice(["clay", "sand"], 99), "rain": RNG.random(99)}
    )
    y = 3 * table["rain"] + (table["soil"] == "clay")
    assert_allclose(
        make_pipeline(Preparer(), LinearRegression()).fit(table, y).predict(table), y
    )


class Stream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


@pytest.mark.slow
def test_every_container_means_the_same(tmp_path):
    table = business()
    arrow = pa.Table.from_pandas(table)
    views = arrow.set_column(
        arrow.schema.get_field_index("shop"),
        "shop",
        arrow["shop"].cast(pa.string_view()),
    )
    table.to_parquet(tmp_path / "table.parquet")
    polars = pl.from_pandas(table).with_columns(
        pl.col("size").cast(pl.String).cast(pl.Enum(list("SML")))
    )
    expected = audit(table, "kind")
    for other in (
        views,
        Stream(arrow),
        polars,
        dict(table.items()),
        pd.read_parquet(tmp_path / "table.parquet", dtype_backend="pyarrow"),
    ):
        result = audit(other, "kind")
        assert_array_equal(result.points, expected.points)
        assert result.columns["kind"].equals(expected.columns["kind"])
    assert_array_equal(
        audit(FRAME.to_dict("records"), "kind").points, audit(FRAME, "kind").points
    )


def test_the_column_table_says_what_became_of_each():
    columns = audit(
        business().assign(same=1), "kind", ignore="AGE", kinds={"items": "category"}
    ).columns
    assert columns["kind"].to_dict() == {
        **dict.fromkeys(
            ["girth", "height", "bark", "age", "size", "waited", "paid", "same"],
            "number",
        ),
        **dict.fromkeys(["shop", "till", "items"], "category"),
        **{"id": "id", "sold": "date", "note": "text", "vector": "embedding"},
    }
    assert columns.index[~columns["used"]].tolist() == ["age", "id", "same"]
    assert columns["reason"]["same"] == "left out as constant"
    assert columns["importance"].sum() == pytest.approx(1)
    assert columns["importance"][["girth", "height", "bark"]].sum() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"age": "float"}}, "kind of column 'age' must be one of"),
        ({"kinds": {"aeg": "number"}}, "did you mean 'age'"),
        ({"kinds": ["age"]}, "must be a dict"),
        ({"kinds": {"shop": "number"}}, "'shop'.*not a number"),
        ({"ignore": ["nothing"]}, "no column 'nothing'"),
    ],
)
def test_bad_declarations_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        audit(business(), "kind", **options)


@pytest.mark.parametrize("spell", ["p{}".format, int])
@pytest.mark.parametrize("name", ["product", "product_id"])
@pytest.mark.slow
def test_thousands_of_categories_keep_their_signal(spell, name):
    rng = np.random.default_rng(0)
    product, wrong = np.repeat(rng.permutation(1200), 8), rng.random(9600) < 0.04
    y = (rng.integers(3, size=1200)[product] + wrong) % 3
    assert_finds(
        audit({name: [*map(spell, product)], "n": rng.normal(size=9600)}, y), wrong, 20
    )


def test_a_categorys_name_changes_nothing():
    table = business().drop(columns="note")
    names = {f"shop {s}": f"{chr(122 - s % 26)}{s * 7 % 45}x" for s in range(45)}
    renamed = audit(table.assign(shop=table["shop"].map(names)), "kind")
    assert_array_equal(renamed.rows["doubt"], audit(table, "kind").rows["doubt"])


def test_an_id_of_a_few_values_is_a_category():
    store = RNG.integers(1, 9, 600)
    result = audit(
        {"store_id": store, "x": RNG.normal(size=600)}, np.isin(store, [2, 5, 7])
    )
    assert result.columns["kind"]["store_id"] == "category"
    assert result.accuracy == 1


@pytest.mark.parametrize(
    "y",
    [
        MOMENTS > "2021-02-01",
        MOMENTS.dt.month.between(5, 9),
        MOMENTS.dt.day_of_week > 4,
        MOMENTS.dt.hour.between(9, 17),
    ],
    ids=["trend", "season", "weekday", "hour"],
)
@pytest.mark.slow
def test_each_part_of_a_date_can_decide_the_class(y):
    assert (
        audit({"sold": MOMENTS, "x": RNG.normal(size=1500)}, y.to_numpy()).accuracy
        > 0.97
    )


DAYS = MOMENTS.dt.floor("D")


@pytest.mark.parametrize(
    "written",
    [
        DAYS.dt.date,
        DAYS.dt.tz_localize("Asia/Tokyo"),
        DAYS.dt.to_period("D"),
        *(
            DAYS.dt.strftime(f)
            for f in [
                "%Y-%m-%d",
                "%d.%m.%Y",
                "%m/%d/%Y",
                "%d/%m/%y",
                "%b %d, %Y",
                "%Y-%m-%dT00:00+09:00",
            ]
        ),
        DAYS.dt.strftime("%Y%m%d").astype(int),
        (DAYS - pd.Timestamp("1899-12-30")).dt.days,
        (DAYS - pd.Timestamp(0)).dt.days * 86_400,
        (DAYS - pd.Timestamp(0)).dt.days * 86_400_000,
    ],
)
def test_a_date_means_the_same_however_it_is_written(written):
    expected = Preparer().fit_transform({"date": DAYS})
    assert expected.shape[1] == 5
    assert_allclose(Preparer().fit_transform({"date": written}), expected, atol=1e-8)


@pytest.mark.parametrize("code", [-999, -9999.0, 99999, -999.25, -3.4028235e38])
def test_a_missing_value_code_is_a_gap(code):
    gaps = RNG.random((300, 4)) < 0.1
    numbers, preparer = FRAME.drop(columns="kind"), Preparer()
    expected = Preparer().fit_transform(numbers.mask(gaps))
    assert_allclose(preparer.fit_transform(numbers.mask(gaps, code)), expected)
    assert_allclose(preparer.transform(numbers.mask(gaps, code)), expected)
    assert "as missing" in preparer.notes_[0]


@pytest.mark.parametrize(
    "values",
    [
        RNG.choice([99, 199, 499, 999], 300),
        np.append(RNG.integers(900, size=299), 999),
        RNG.lognormal(0, 2, 300),
        np.where(RNG.random(300) < 0.01, 5000, 0) + (np.arange(300) == 0),
    ],
    ids=["prices", "at the end of its range", "heavy tail", "rare fees"],
)
def test_a_large_value_that_belongs_is_kept(values):
    assert_allclose(
        Preparer().fit_transform({"amount": values})[:, 0], scale(values.astype(float))
    )


@pytest.mark.parametrize("value", [-999, 3_650_000])
def test_an_impossible_cell_is_named_and_its_label_is_not_blamed(value):
    table = FRAME.copy()
    row = np.flatnonzero((table["kind"] == "ash") & ~WRONG)[0]
    table.loc[row, "girth"] = value
    result = audit(table, "kind")
    assert f"({value:,} in row {row}): column 'girth'" in " ".join(result.notes)
    assert_finds(result, WRONG, 0)


def test_a_row_without_features_is_no_suspect():
    table = FRAME.assign(soil=RNG.choice(["clay", "sand"], 300))
    blank = np.flatnonzero(~WRONG)[:12]
    table.loc[blank, table.columns != "kind"] = None
    result = audit(table, "kind")
    assert_finds(result, WRONG, 0)
    assert not result.rows["conflict"].any()


def messy_table():
    rng = np.random.default_rng(3)
    kind = FRAME["kind"].mask(FRAME.index % 50 == 1, FRAME["kind"].str.upper())
    return FRAME.assign(
        kind=kind.mask(FRAME.index % 40 == 0, "?"),
        girth=FRAME["girth"].mask(rng.random(300) < 0.1, -999),
        rooms=rng.choice(["2", "3", "4", "5+"], 300, p=[0.4, 0.3, 0.29, 0.01]),
        price=[f"{n:,}" for n in rng.integers(500, 2_000_000, 300)],
        share=[f"{n}%" for n in rng.integers(100, size=300)],
        rain=np.where(rng.random(300) < 0.2, "pending", rng.random(300).round(2)),
        code=[f"{n:020}" for n in rng.integers(10**18, size=300)],
        sold=MOMENTS[:300].dt.strftime("%d.%m.%Y"),
        vector=[str(v.round(3).tolist()) for v in rng.normal(size=(300, 3))],
        copy=FRAME["kind"],
    )


@pytest.mark.filterwarnings("ignore:Read as|Left out")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.slow
def test_each_command_agrees_with_its_function_on_a_messy_table(
    suffix, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = messy_table()
    write = {"csv": table.to_csv, "parquet": table.to_parquet}.get(suffix)
    if write:
        write(f"in.{suffix}", index=False)
    else:
        table.to_json("in.jsonl", orient="records", lines=True)

    def written(command):
        done = CliRunner().invoke(
            main, f"{command} in.{suffix} --label kind --out out.parquet"
        )
        assert done.exit_code == 0, done.output
        return pd.read_parquet("out.parquet")

    assert_allclose(
        written("audit")["doubt"], audit(table, "kind").rows["doubt"], atol=1e-9
    )
    options = {"ignore": ["copy"], "kinds": {"share": "category"}, "groups": "rooms"}
    found = written("audit --ignore copy --kind share=category --group rooms")
    assert_allclose(
        found["doubt"], audit(table, "kind", **options).rows["doubt"], atol=1e-9
    )
    study = (
        correlation_study(table, "kind", "knn", 3, n_jobs=1)
        .rows.set_index("row")
        .sort_index()
    )
    found = written("study --model knn --folds 3 --jobs 1").dropna(subset="fold")
    assert found["predicted_knn"].tolist() == study["predicted"].tolist()
    assert_allclose(found["rank"], study["rank"])
    labels = compare_clusterings(table, ["kmeans"], "kind", return_labels=True)[1]
    assert_array_equal(
        written("clusters --method kmeans")["cluster_kmeans"], labels["kmeans"]
    )


def test_experiments_take_numbers_as_they_are_and_arrow_as_pandas():
    table = FRAME.assign(age=FRAME["age"] * 1e6)
    assert compare_clusterings(table, ["kmeans"], "kind")["purity"].iloc[0] < 0.5
    raw = table.assign(soil=RNG.choice(["clay", "sand"], 300))
    for container in (raw, pa.Table.from_pandas(raw), raw.to_dict("list")):
        assert (
            compare_clusterings(container, ["kmeans"], "kind")["purity"].iloc[0] > 0.9
        )
        study = correlation_study(container, "kind", "knn", 3, n_jobs=1)
        assert study.accuracy["accuracy"].iloc[0] > 0.9
    numbers = pa.Table.from_pandas(FRAME)
    assert (
        correlation_study(numbers, "kind", "knn", 3, n_jobs=1)
        .accuracy["accuracy"]
        .iloc[0]
        > 0.9
    )


def test_values_beyond_the_commonest_lie_about_as_far_apart():
    points = Preparer().fit_transform({"town": [f"t{i % 200}" for i in range(1000)]})
    distances = pdist(points[:200])
    assert distances.min() > 0.6
    assert distances.mean() == pytest.approx(2**0.5, abs=0.02)


def test_a_new_row_is_read_with_the_decimal_mark_of_the_fit():
    table = pd.DataFrame(
        {"kg": [f"{v:.3f}".replace(".", ",") for v in np.linspace(0.1, 5, 50)]}
    )
    preparer = Preparer().fit(table)
    assert_allclose(preparer.transform(table[30:31]), preparer.transform(table)[30:31])


def test_one_batchs_way_of_writing_dates_does_not_carry_over():
    preparer = Preparer().fit({"day": DAYS})
    expected = preparer.transform({"day": [pd.Timestamp("2021-04-13")]})
    for written in ("13/04/2021", "2021-04-13"):
        assert_allclose(preparer.transform({"day": [written]}), expected)
    assert not preparer.transform({"day": [np.nan]}).any()
    with pytest.raises(ValueError, match="could be swapped"):
        preparer.transform({"day": ["03/04/2021"]})


def test_columns_are_matched_by_any_name_and_an_array_by_position():
    table = FRAME.rename(columns={"age": 2020})
    preparer = Preparer().fit(table)
    for other in (table.iloc[:, ::-1], table.to_numpy()):
        assert_allclose(preparer.transform(other), preparer.transform(table))


def test_a_quantity_to_predict_makes_no_leak_of_its_cause():
    items = RNG.integers(1, 9, 300)
    assert (
        Preparer().fit(FRAME.assign(items=items), items * 4.99).columns_["used"].all()
    )


def test_amounts_are_no_dates_and_a_declared_number_is_taken_as_it_is():
    table = {
        "sales_to_date": RNG.integers(20_000, 90_000, 300),
        "lifetime": RNG.integers(10**9, 2 * 10**9, 300),
        "price": RNG.choice([5, 9, 10, 999], 300),
    }
    points = Preparer(kinds={"price": "number"}).fit_transform(table)
    assert_allclose(points, zscore(pd.DataFrame(table).to_numpy(float)))


def test_a_wild_value_stays_the_largest():
    values = np.append(RNG.uniform(1, 100, 299), 9e6)
    points = Preparer().fit_transform({"amount": values})[:, 0]
    assert_array_equal(points.argsort(), values.argsort())
    assert points[:-1].std() > 0.8


def test_the_names_of_the_classes_change_nothing():
    table, names = business().drop(columns="note"), {"ash": "z", "elm": "y", "oak": "x"}
    renamed = audit(table.assign(kind=table["kind"].map(names)), "kind")
    assert_allclose(
        renamed.rows["doubt"], audit(table, "kind").rows["doubt"], atol=0.02
    )
