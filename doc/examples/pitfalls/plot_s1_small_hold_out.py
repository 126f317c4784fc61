"""
S1: a small hold-out set
========================

Of 120 people, 20 are positive. A test set of 15% has 18 of them, with three positives on average
and sometimes none. Its score says more about the split than about the model.
"""

# %%
# Each of five cohorts is scored under 20 seeds in two ways: by one unstratified hold-out, and by
# five stratified folds, which test everybody once. With one row per person, ``groups`` is the row
# number.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_grouptest import GroupedNestedCV, RepeatedStratifiedParticipantKFold
from sklearn_grouptest.datasets import make_cohort

model = make_pipeline(StandardScaler(), LogisticRegression())
cohorts, positives = [], []
for seed in range(5):
    X, y, groups = make_cohort(
        120, effect=1.2, prevalence=1 / 6, n_windows=1, n_features=20, random_state=seed
    )
    hold_outs = ShuffleSplit(20, test_size=0.15, random_state=seed)
    positives += [y[test].sum() for _, test in hold_outs.split(X)]
    wrong = cross_val_score(model, X, y, cv=hold_outs)

    folds = RepeatedStratifiedParticipantKFold(n_splits=5, n_repeats=20)
    right = GroupedNestedCV(model, cv=folds, scoring="accuracy", random_state=seed)
    right.fit(X, y, groups=groups)
    cohorts.append(pd.DataFrame({"One hold-out": wrong, "Five folds": right.repeat_scores_}))

print(f"Positives in a hold-out set: {min(positives)} to {max(positives)}\n")
spreads = [scores.agg(["mean", "std", "min", "max"]) for scores in cohorts]
print("Accuracy over the seeds, averaged over the cohorts:", sum(spreads) / len(spreads), sep="\n")

# %%
# The means agree. The spread does not: a lucky hold-out gains several points.

_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, design in zip(axes, cohorts[0], strict=True):
    ax.boxplot(np.transpose([scores[design] for scores in cohorts]), whis=(0, 100))
    ax.set(title=design, xlabel="Cohort")
_ = axes[0].set_ylabel("Accuracy under 20 seeds")

# %%
# Report ``score_``, the mean over the repeats. Their spread is not a confidence interval, as all
# repeats use the same people; :func:`~sklearn_grouptest.bootstrap_metrics` gives an interval.
# Always answering "negative" scores 0.83 here, so report sensitivity and specificity too.
