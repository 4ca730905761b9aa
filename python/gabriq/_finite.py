"""The core's check for finite values, for rows that it sees only later or in part."""

import numpy as np

from gabriq._points import Points


def check_finite(points: Points) -> None:
    finite = np.isfinite(points)
    if not finite.all():
        row, column = divmod(int(finite.argmin()), points.shape[1])
        value = "NaN" if np.isnan(points[row, column]) else "infinity"
        raise ValueError(
            f"X has {value} at row {row}, column {column}; drop that row or fill the "
            "value in"
        )
