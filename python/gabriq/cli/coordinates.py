"""Which columns of a table ``gabriq graph`` takes for coordinates."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._prepare.identifiers import is_id_name
from gabriq._text.names import listed
from gabriq._text.numbers import parse_numbers

EARTH_RADIUS = 6371.0088
"""The mean radius, in kilometres."""

_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_OR_PLANE = "or pass --metric euclidean"


def find_degrees(frame: pd.DataFrame) -> list[str] | None:
    """The columns of latitude and longitude, if the names show a pair."""
    words = {name: _words(name) for name in frame.columns}
    pairs = [
        [latitude, longitude]
        for latitude, first in words.items()
        if _LATITUDE & first and not first & {"rad", "radians"}
        for longitude, second in words.items()
        if _LONGITUDE & second
        and first - _LATITUDE - {"n"} == second - _LONGITUDE - {"e"}
    ]
    if len(pairs) > 1:
        names = listed([name for pair in pairs for name in pair], "column")
        raise ValueError(
            f"{names} are several places; choose one pair with --column, {_OR_PLANE}"
        )
    return pairs[0] if pairs else None


def _words(name: str) -> set[str]:
    """As in "pickup_lat", "decimalLatitude" and "Latitude (deg N)"."""
    return {w.lower() for w in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name)}


def in_radians(frame: pd.DataFrame) -> NDArray[np.float64]:
    """From latitude and longitude in degrees."""
    if frame.shape[1] != 2:
        raise ValueError(
            "the haversine metric needs two coordinates; name the latitude and then "
            "the longitude with --column"
        )
    degrees = as_points(frame).astype(np.float64)
    for name, column, limit in zip(frame.columns, degrees.T, (90, 360), strict=False):
        if (is_beyond := ~(abs(column) <= limit)).any():
            row = int(is_beyond.argmax())
            raise ValueError(
                f"column {name!r} has {column[row]} at row {row}, which is not within "
                f"{limit} degrees; correct it, {_OR_PLANE} for a projected map"
            )
    return np.radians(degrees)


def measuring_columns(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The columns of numbers or vectors that are no IDs, and notes on the others."""
    kept: list[str] = []
    ids: list[str] = []
    others: list[str] = []
    # Of two numeric columns, both are coordinates.
    is_wide = sum(dtype.kind in "iuf" for dtype in frame.dtypes) > 2
    for name in frame.columns:
        column = frame[name]
        if column.dtype.kind not in "iuf":
            (kept if _holds_vectors(column) else others).append(name)
        elif is_id_name(name) and column.is_unique:
            ids.append(name)
        elif is_id_name(name) or (is_wide and _counts_rows(column)):
            raise ValueError(
                f"column {name!r} could be a coordinate or an ID; name each "
                "coordinate with --column, or this column with --id or --label"
            )
        else:
            kept.append(name)
    if not kept:
        raise ValueError("there is no numeric column; --prepare encodes categories")
    left_out = {"IDs or row numbers": ids, "not numeric": others}
    return kept, [
        f"Left out as {reason}: {listed(names, 'column')}."
        for reason, names in left_out.items()
        if names
    ]


def _counts_rows(column: pd.Series) -> bool:
    is_dense = float(column.max()) - float(column.min()) == len(column) - 1
    return is_dense and column.is_unique and bool((column % 1 == 0).all())


def _holds_vectors(column: pd.Series) -> bool:
    return column.dtype == object and isinstance(
        next(iter(column.dropna()), None), np.ndarray
    )


def as_points(frame: pd.DataFrame) -> NDArray[np.number]:
    """The values as they are, with each vector spread over columns."""
    if (has_gap := frame.isna()).any(axis=None):
        name = has_gap.any().idxmax()
        raise ValueError(
            f"column {name!r} has no value at row {has_gap[name].argmax()}; fill it "
            "in, choose the coordinates with --column, or pass --prepare"
        )
    if all(isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes):
        return frame.to_numpy()
    return np.column_stack([_values(frame[name]) for name in frame.columns])


def _values(column: pd.Series) -> NDArray[np.number]:
    if _holds_vectors(column):
        if len(set(map(len, column))) > 1:
            raise ValueError(
                f"column {column.name!r} has lists of different lengths; choose the "
                "coordinates with --column"
            )
        return np.stack(column.tolist())
    if column.dtype.kind not in "biuf":
        return np.asarray(parse_numbers(column, strict=True))
    return np.asarray(column)
