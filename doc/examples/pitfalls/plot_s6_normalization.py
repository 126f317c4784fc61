"""
S6: normalizing before the split
================================

Four batches of 60 people differ in their feature means and in their share of positives. A scaler
fitted before the split has seen the test rows. What that is worth depends on how much it can learn
from them.
"""

# %%
# Two cases are compared with a scaler inside the pipeline:
#
# - one z-score over all 240 rows, with random folds;
# - a z-score within each batch, with batches held out, for a model that will later get one person
#   at a time from a batch that it has not seen.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from sklearn_grouptest import GroupedNestedCV

people = np.arange(240)
batches = people // 60
y = (people % 60 < np.array([15, 25, 35, 45])[batches]).astype(int)
classifier = RidgeClassifier(alpha=10)
pipeline = make_pipeline(StandardScaler(), classifier)


def accuracy(estimator, X, cv, split_groups=None):
    nested = GroupedNestedCV(estimator, cv=cv, scoring="accuracy", refit=False, random_state=0)
    return nested.fit(X, y, groups=people, split_groups=split_groups).score_


rng = np.random.default_rng(0)
random_folds, new_batch = [], []
for _ in range(60):
    X = rng.normal(size=(240, 20)) + rng.normal(0, 2, (4, 20))[batches]
    X[:, :5] += y[:, None]
    random_folds.append([accuracy(classifier, scale(X), 10), accuracy(pipeline, X, 10)])

    harmonized = np.vstack([scale(X[batches == batch]) for batch in range(4)])
    by_batch = LeaveOneGroupOut(), batches
    new_batch.append(
        [accuracy(classifier, harmonized, *by_batch), accuracy(pipeline, X, *by_batch)]
    )

_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
cases = {"One z-score, random folds": random_folds, "Z-score by batch, batches held out": new_batch}
for ax, (case, rows) in zip(axes, cases.items(), strict=True):
    scores = pd.DataFrame(rows, columns=["Beforehand", "In the pipeline"])
    scores.plot.box(ax=ax, title=case, ylabel="Accuracy, in 60 studies")
    gain = scores["Beforehand"] - scores["In the pipeline"]
    print(f"{case}: scaling beforehand gains {gain.mean():.3f} (standard error {gain.sem():.3f})")

# %%
# A single z-score gains next to nothing, since 24 more rows hardly move a mean of 216. The guide's
# illustration of this case has a gap of six points, which this simulation does not reproduce.
#
# Scaling each batch gains several points: the held-out rows reveal their own batch's shift. That
# score is honest only if new data will also arrive in whole batches with a similar mix of classes.
# Otherwise keep the scaler in the pipeline, where it cannot see a test row.
