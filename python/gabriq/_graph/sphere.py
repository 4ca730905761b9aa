"""Latitude and longitude as unit vectors.

The ball that has two unit vectors as its diameter cuts from the sphere the cap that
has their great-circle arc as its diameter. So the Gabriel graph of the vectors is the
one on the sphere, and chords order neighbours as arcs do.
"""

import numpy as np
from numpy.typing import NDArray

from gabriq._inputs.points import Points, check_finite

_LIMITS = {"latitude": 90, "longitude": 360}
_FLOAT32_SLACK = 1 + 2**-22
_DECIMALS = 12
"""Of a degree: about 0.1 micrometres on Earth, and above the error of radians."""


def unit_vectors(radians: Points) -> NDArray[np.float64]:
    """From rows of latitude and longitude."""
    from scipy.special import cosdg, sindg  # Slow to import, and needed only here

    if radians.shape[1] != 2:
        raise ValueError(
            'metric="haversine" needs two columns, latitude and longitude in radians, '
            f"but X has {radians.shape[1]}"
        )
    check_finite(radians)
    for column, (name, limit) in zip(radians.T, _LIMITS.items(), strict=True):
        if (is_beyond := abs(column) > np.radians(limit) * _FLOAT32_SLACK).any():
            row = int(is_beyond.argmax())
            raise ValueError(
                f"X has the {name} {column[row]} at row {row}, which is out of range; "
                "put the latitude first, and convert degrees with numpy.radians"
            )
    # Rounded degrees make copies of the rows at a pole, and of 350 and -10 east.
    latitude, longitude = np.degrees(radians, dtype=np.float64).T
    latitude = latitude.clip(-90, 90).round(_DECIMALS)
    longitude = ((longitude + 180) % 360 - 180).round(_DECIMALS)
    radius = cosdg(latitude)
    x, y = radius * cosdg(longitude), radius * sindg(longitude)
    return np.column_stack([x, y, sindg(latitude)])


def arcs(chords: NDArray[np.float64]) -> NDArray[np.float64]:
    """The angle under each chord of the unit sphere: 2 arcsin(chord / 2)."""
    # NumPy's real arcsine differs in the last bit from one CPU to another.
    return np.asarray(2 * np.arcsin(chords / 2 + 0j).real)
