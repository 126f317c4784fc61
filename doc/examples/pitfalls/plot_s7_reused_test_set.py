"""
S7: choosing the winner on the test set
=======================================

Fifty candidates, about equally good, are scored on the same 200 test cases, and the best score is
reported. Part of that score is the luck that made it the best.
"""

# %%
# Each candidate reads its own random half of the features. The right analysis chooses among them by
# cross-validation within the 600 development cases, and uses the test set once. The truth is each
# winner's accuracy on 5,000 new people.

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_grouptest import (
    GroupedNestedCV,
    SelectionAwarePermutationTest,
    StratifiedParticipantShuffleSplit,
    participant_scorer,
)
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.plotting import NullDistributionDisplay

rng = np.random.default_rng(0)
subsets = [rng.choice(40, 20, replace=False) for _ in range(50)]
selectors = [ColumnTransformer([("keep", "passthrough", subset)]) for subset in subsets]
pipeline = Pipeline([("select", selectors[0]), ("model", RidgeClassifier())])
search = GridSearchCV(pipeline, {"select": selectors}, cv=3, scoring=participant_scorer("accuracy"))

population = {"prevalence": 0.5, "n_windows": 1, "n_features": 40, "n_informative": 40}
X_new, y_new, _ = make_cohort(5000, effect=0.5, **population, random_state=1000)

scores = []
for seed in range(8):
    X, y, people = make_cohort(800, effect=0.5, **population, random_state=seed)
    lockbox = StratifiedParticipantShuffleSplit(1, test_size=200)
    right = GroupedNestedCV(search, cv=lockbox, scoring="accuracy", refit=False, random_state=seed)
    right.fit(X, y, groups=people)
    ((development, test),) = right.folds_

    models = [RidgeClassifier().fit(X[development][:, s], y[development]) for s in subsets]
    on_test = [m.score(X[test][:, s], y[test]) for m, s in zip(models, subsets, strict=True)]
    winner = np.argmax(on_test)
    truth = models[winner].score(X_new[:, subsets[winner]], y_new)
    scores.append([on_test[winner], right.score_, truth])

columns = ["Best on the test set", "Test set used once", "Truth: that winner"]
scores = pd.DataFrame(scores, columns=columns)
print(scores.mean().round(3).to_string())
_ = scores.plot.box(ylabel="Accuracy, in 8 studies")

# %%
# The same luck in a permutation test
# -----------------------------------
# A search's ``best_score_`` can be tested, provided that every permutation repeats the search. A
# null of the winner alone lies too far left, and its p-value is too small. This cohort has no
# effect.

X, y, people = make_cohort(40, effect=0, n_features=40, random_state=0)
search.set_params(scoring=participant_scorer("roc_auc"))
test = SelectionAwarePermutationTest(
    search, selection="best_score", n_permutations=99, random_state=0
)
_ = NullDistributionDisplay.from_result(test.fit(X, y, groups=people))
