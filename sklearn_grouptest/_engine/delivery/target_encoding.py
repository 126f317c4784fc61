"""Cross-fitting for a ``TargetEncoder`` whose ``cv`` takes no splitter (scikit-learn < 1.9)."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ..inner_splits import Groups, inner_splits


def cross_fit(encoder: Any, X: Any, y: Any, groups: Groups) -> Any:
    """Fit on all rows, and encode each fold from the participants of the others."""
    template = encoder.fit(X, y).transform(X)
    settings = {"categories": encoder.categories_, "target_type": encoder.target_type_}
    encoded = np.empty(template.shape)
    for train, test in inner_splits(encoder.cv, X, y, groups):
        fold = clone(encoder).set_params(**settings).set_output(transform="default")
        fold.fit(_safe_indexing(X, train), _safe_indexing(y, train))
        encoded[test] = fold.transform(_safe_indexing(X, test))
    if hasattr(template, "iloc"):
        return type(template)(encoded, index=template.index, columns=template.columns)
    if hasattr(template, "schema"):
        return type(template)(encoded, schema=template.columns, orient="row")
    return encoded
