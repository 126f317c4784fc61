"""
permutation_test_score with groups
==================================

With one label per participant, scikit-learn's ``permutation_test_score`` has no setting that moves
labels between people. It either leaves them where they are or shuffles single rows.
"""

# %%
# Given groups, it cannot reject
# ------------------------------
# It shuffles labels within each group, where they are all the same. Every "permutation" repeats
# the observed score, so p is 1 even for this large effect.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GroupKFold, permutation_test_score
from sklearn.naive_bayes import GaussianNB

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest.datasets import make_cohort

cv = GroupKFold(3)
test = SelectionAwarePermutationTest(
    GaussianNB(), cv=cv, scoring="accuracy", aggregate=None, n_permutations=99, random_state=0
)

X, y, groups = make_cohort(effect=2.0, random_state=0)
score, _, pvalue = permutation_test_score(
    GaussianNB(), X, y, groups=groups, cv=cv, n_permutations=99
)
print(f"permutation_test_score:        accuracy {score:.2f}, p = {pvalue}")
test.fit(X, y, groups=groups)
print(f"SelectionAwarePermutationTest: accuracy {test.score_:.2f}, p = {test.pvalue_}")

# %%
# Without them, it rejects too often
# ----------------------------------
# If the groups reach only the splitter, as a list of splits or by metadata routing, rows are
# shuffled freely. That null belongs to a study of 1,500 people, and this one has 30. None of the
# following cohorts has an effect, so about one in twenty should reach p = 0.05.

names = ["Rows shuffled", "Participants permuted"]
nulls, pvalues, observed = {name: [] for name in names}, {name: [] for name in names}, []
for seed in range(30):
    X, y, groups = make_cohort(30, effect=0, prevalence=0.5, n_windows=50, random_state=seed)
    splits = list(cv.split(X, y, groups))
    score, null, pvalue = permutation_test_score(GaussianNB(), X, y, cv=splits, n_permutations=19)
    test.set_params(n_permutations=19, random_state=seed).fit(X, y, groups=groups)
    observed.append(score)
    for name, (scores, p) in zip(
        names, [(null, pvalue), (test.null_scores_, test.pvalue_)], strict=True
    ):
        nulls[name].extend(scores)
        pvalues[name].append(p)

_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharex=True, layout="constrained")
for ax, name in zip(axes, names, strict=True):
    rejections = np.sum(np.array(pvalues[name]) <= 0.05)
    ax.hist(nulls[name], bins=np.linspace(0.2, 0.8, 41), label="Null scores")
    ax.plot(observed, np.zeros(len(observed)), "k|", markersize=20, label="Observed, no effect")
    ax.set(title=f"{name}: {rejections} of {len(observed)} reject", xlabel="Accuracy")
    print(f"{name}: null SD {np.std(nulls[name]):.3f}, {rejections} of {len(observed)} reject")
print(f"Observed scores: SD {np.std(observed):.3f}")
_ = axes[0].legend(loc="upper left", fontsize="small")

# %%
# A valid null is as wide as the scores of cohorts without an effect. :doc:`/from_sklearn` shows how
# to translate an existing call.
