"""
S4: two eyes, one patient
=========================

Two rows per person are enough to leak. Each of 200 patients has two similar eyes and one diagnosis.
With ten folds of eyes, nine test eyes in ten have their fellow eye in the training set.
"""

import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from sklearn_grouptest import GroupedNestedCV, check_leakage
from sklearn_grouptest.datasets import make_cohort

population = {"prevalence": 0.5, "n_windows": 2, "n_features": 128, "n_informative": 12}
X_new, y_new, _ = make_cohort(500, **population, random_state=1000)
by_eye = StratifiedKFold(10, shuffle=True, random_state=0)

scores = []
for seed in range(6):
    X, y, patients = make_cohort(200, **population, random_state=seed)
    wrong = cross_val_score(SVC(), X, y, cv=by_eye)
    right = GroupedNestedCV(SVC(), cv=10, scoring="accuracy", aggregate=None, random_state=seed)
    right.fit(X, y, groups=patients)
    scores.append([wrong.mean(), right.score_, right.estimator_.score(X_new, y_new)])

scores = pd.DataFrame(scores, columns=["Eyes held out", "Patients held out", "Truth: new patients"])
print(scores.mean().round(2).to_string())
_ = scores.plot.box(ylabel="Accuracy of eyes, in 6 cohorts")

# %%
# ``aggregate=None`` scores each eye while the folds keep patients whole. The default scores each
# patient's mean prediction.
#
# :func:`~sklearn_grouptest.check_leakage` finds the fault in the splitter without fitting a model:

for finding in check_leakage(X, y, groups=patients, cv=by_eye).findings:
    print(f"{finding.severity}: {finding.message}")
