"""The analysis as one would write it by hand, with scikit-learn and pandas alone."""

import statistics

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score


def output(model, X):
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(X)
        return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def by_participant(values, groups, how="mean"):
    # statistics.mean is exact, so participants with equal predictions tie.
    how = (lambda column: float(statistics.mean(column))) if how == "mean" else how
    table = pd.DataFrame(np.asarray(values)).groupby(np.asarray(groups)).agg(how).to_numpy()
    return table[:, 0] if np.ndim(values) == 1 else table


def held_out_rows(estimator, X, y, groups, splits, predict=output):
    """The held-out output of each row (NaN if it has none), and the choice in each fold."""
    rows, chosen = None, []
    for train, test in splits:
        params = {"groups": groups[train]} if hasattr(estimator, "cv") else {}
        model = clone(estimator).fit(X[train], y[train], **params)
        values = predict(model, X[test])
        if rows is None:
            rows = np.full((len(y), *values.shape[1:]), np.nan)
        rows[test] = values
        chosen.append(getattr(model, "best_params_", {}))
    return rows, chosen


def nested_score(estimator, X, y, groups, cv, metric=roc_auc_score, how="mean"):
    rows, _ = held_out_rows(estimator, X, y, groups, cv.split(X, y, groups))
    return metric(by_participant(y, groups, "first"), by_participant(rows, groups, how))
