"""
S8: leave-one-out in a small study
==================================

Leave-one-out has no seed, so it gives the same score every time. That makes it look precise, but a
second study of the same size would differ as much as under any other design.
"""

# %%
# It is no more precise
# ---------------------
# Each study has 80 people and 20 features, five of them shifted by 0.81 standard deviations.

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut

from sklearn_grouptest import GroupedNestedCV
from sklearn_grouptest.datasets import make_cohort

designs = {"Leave one out": LeaveOneGroupOut(), "Ten stratified folds": 10}
population = {"prevalence": 0.5, "n_windows": 1, "n_features": 20, "n_informative": 5}


def run_studies(model, scoring, effect):
    scores = {name: [] for name in designs}
    for seed in range(40):
        X, y, people = make_cohort(80, effect=effect, window_sd=0, **population, random_state=seed)
        for name, cv in designs.items():
            nested = GroupedNestedCV(model, cv=cv, scoring=scoring, refit=False, random_state=seed)
            scores[name].append(nested.fit(X, y, groups=people).score_)
    return pd.DataFrame(scores)


accuracy = run_studies(LinearDiscriminantAnalysis(), "accuracy", effect=0.81)
print(accuracy.agg(["mean", "std"]).round(3))

# %%
# It can be biased
# ----------------
# Leaving out a positive leaves fewer positives to train on, which lowers exactly that person's
# prediction. Pooled over the folds, this pushes AUROC down, the more so the stronger the
# regularization. Without any effect the mean should be 0.5. Stratified folds keep the prevalence
# of the training set level.

auroc = run_studies(RidgeClassifier(alpha=2000), "roc_auc", effect=0)
print(auroc.agg(["mean", "std"]).round(3))

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
accuracy.plot.box(ax=left, title="With an effect", ylabel="Accuracy, in 40 studies")
auroc.plot.box(ax=right, title="No effect, strong regularization", ylabel="Pooled AUROC")
_ = right.axhline(0.5, color="grey", linestyle=":")

# %%
# Prefer repeated stratified folds, and keep leave-one-out as a check. For an unpruned tree the
# guide finds it the noisier of the two: a standard deviation of 8.8 points against 7.5.
