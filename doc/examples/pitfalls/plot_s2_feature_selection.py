"""
S2: selecting features before the split
=======================================

Sixty people have random labels and 2,000 features of pure noise. Some features match the labels by
chance. Once those have been picked on all the data, no later cross-validation can undo it, and no
later permutation test either.
"""

# %%
# The two analyses differ only in where ``SelectKBest`` stands: before the test, or inside the
# estimator, where it is refitted in every fold of every permutation.

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.plotting import NullDistributionDisplay

results = []
for seed in range(8):
    X, y, groups = make_cohort(
        60, effect=0, prevalence=0.5, n_windows=1, n_features=2000, random_state=seed
    )
    settings = {"n_permutations": 39, "random_state": seed}

    selected = SelectKBest(k=20).fit_transform(X, y)
    wrong = SelectionAwarePermutationTest(RidgeClassifier(alpha=10), **settings)
    wrong.fit(selected, y, groups=groups)

    pipeline = make_pipeline(SelectKBest(k=20), RidgeClassifier(alpha=10))
    right = SelectionAwarePermutationTest(pipeline, **settings).fit(X, y, groups=groups)

    tests = {"Selected beforehand": wrong, "Selected in the pipeline": right}
    results += [(name, test.score_, test.pvalue_ <= 0.05) for name, test in tests.items()]

table = pd.DataFrame(results, columns=["analysis", "AUROC", "share with p <= 0.05"])
print(table.groupby("analysis").mean().round(2))

# %%
# The last of the eight cohorts:

_, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharex=True, layout="constrained")
for ax, (name, test) in zip(axes, tests.items(), strict=True):
    NullDistributionDisplay.from_result(test, ax=ax)
    ax.set_xlabel(f"AUROC\n{name}")

# %%
# The test repeats only what is inside the estimator. Put every step that reads the labels there,
# and choose ``k`` with a ``GridSearchCV`` around the pipeline.
