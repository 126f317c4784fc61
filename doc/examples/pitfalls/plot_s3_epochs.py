"""
S3: epochs of one person on both sides
======================================

Thirty people give 20 EEG-like epochs each. If the folds split epochs, a model can recognize the
person and recall their label. That scores well and does nothing for a new patient.
"""

# %%
# A simulation can check both estimates against the truth: the accuracy, on 500 new people, of the
# model fitted to the whole cohort.

import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold, cross_val_score

from sklearn_grouptest import GroupedNestedCV, IdentityConfoundingTest
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.plotting import IdentityNullDisplay

population = {"effect": 1.0, "prevalence": 0.5, "n_features": 64, "n_informative": 8}
X_new, y_new, _ = make_cohort(500, n_windows=2, **population, random_state=1000)
model = RidgeClassifier(alpha=100)

scores = []
for seed in range(10):
    X, y, groups = make_cohort(30, n_windows=20, **population, random_state=seed)
    wrong = cross_val_score(model, X, y, cv=StratifiedKFold(10, shuffle=True, random_state=seed))
    right = GroupedNestedCV(model, cv=LeaveOneGroupOut(), scoring="accuracy", aggregate=None)
    right.fit(X, y, groups=groups)
    scores.append([wrong.mean(), right.score_, right.estimator_.score(X_new, y_new)])

scores = pd.DataFrame(scores, columns=["Epochs held out", "People held out", "Truth: new people"])
print(scores.mean().round(2).to_string())
_ = scores.plot.box(ylabel="Accuracy of epochs, in 10 cohorts")

# %%
# How much of it is identity?
# ---------------------------
# :class:`~sklearn_grouptest.IdentityConfoundingTest` keeps the epoch-wise split and gives people
# each other's labels. The score stays near 1 under labels that mean nothing, and falls to chance
# only when the epochs are shuffled among people too.

test = IdentityConfoundingTest(model, n_permutations=99, random_state=0).fit(X, y, groups=groups)
_ = IdentityNullDisplay.from_result(test)
