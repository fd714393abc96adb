"""What the tables of estimates have in common."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.keys import Metric


def point_of(metric: Metric) -> float:
    """A metric's entry in the column ``at``: its threshold or share, or NaN if it has none."""
    return math.nan if metric.at is None else metric.at


def frame_of(rows: Sequence[Sequence[Any]], columns: Sequence[str]) -> pd.DataFrame:
    """A table whose columns each hold text or numbers. Saying which spares pandas from looking at each cell."""
    if not rows:
        return pd.DataFrame(columns=columns)
    arrays = (np.array(x, object if isinstance(x[0], str) else None) for x in zip(*rows, strict=True))
    return pd.DataFrame(dict(zip(columns, arrays, strict=True)), copy=False)
