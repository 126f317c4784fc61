"""
S5: a new site
==============

Three sites examine 200 people each, and each site's device shifts the features in its own way. A
model learns to ignore the shifts that it has seen. Folds that mix the sites therefore answer "how
well on new people at these sites?", and overstate how well it does at another.
"""

# %%
# ``split_groups`` names a unit to hold out whole, while people are still what is scored. The truth
# is the accuracy at 30 new sites of the model fitted to all three.

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut

from sklearn_grouptest import GroupedNestedCV
from sklearn_grouptest.datasets import make_cohort


def make_sites(n_sites, rng):
    X, y, people = make_cohort(
        200 * n_sites, effect=1.6, prevalence=0.5, n_windows=1, n_features=40, random_state=rng
    )
    sites = people % n_sites
    return X + rng.normal(0, 2, (n_sites, 40))[sites], y, people, sites


rng = np.random.default_rng(0)
X_new, y_new, _, _ = make_sites(30, rng)
model = LinearDiscriminantAnalysis()

scores = []
for seed in range(20):
    X, y, people, sites = make_sites(3, rng)
    mixed = GroupedNestedCV(model, cv=10, scoring="accuracy", random_state=seed)
    mixed.fit(X, y, groups=people)
    by_site = GroupedNestedCV(model, cv=LeaveOneGroupOut(), scoring="accuracy")
    by_site.fit(X, y, groups=people, split_groups=sites)
    scores.append([mixed.score_, by_site.score_, by_site.estimator_.score(X_new, y_new)])

scores = pd.DataFrame(scores, columns=["Sites mixed", "Sites held out", "Truth: new sites"])
print(scores.mean().round(2).to_string())
_ = scores.plot.box(ylabel="Accuracy, in 20 studies")

# %%
# Holding out sites is right on average, but three sites make a noisy estimate. Show every site, as
# here for the last study, and call the conclusion exploratory.

print(pd.DataFrame(by_site.split_group_scores_).to_string(index=False))

# %%
# Where prevalence differs between sites, a model can also score by recognizing the site. Pass
# ``blocks=sites`` to :class:`~sklearn_grouptest.SelectionAwarePermutationTest`, so that its null
# keeps that advantage too.
