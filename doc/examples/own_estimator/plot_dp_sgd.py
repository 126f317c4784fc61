"""
Participant-level DP-SGD
========================

Differentially private training usually protects one row. A person with 30 windows needs all 30
protected together, so the estimator has to know whose rows are whose. This example follows the
privacy study of *Beyond Participant-Level Cross-Validation* (section 6.6) on simulated cohorts.

It shows how an estimator receives ``groups``. It is not part of the package's API, nor a hardened
privacy implementation. It needs the ``dp-accounting`` package.
"""

# %%
# The estimator
# -------------
# Because ``fit`` has a ``groups`` argument, each fold passes it the participants of the training
# rows. Each step of this logistic regression
#
# 1. draws every participant independently with probability ``sampling_rate``, which is the Poisson
#    sampling that the accountant assumes (shuffled batches of a fixed size are not);
# 2. averages the gradient over each one's rows, and clips it to the norm ``clip``;
# 3. adds Gaussian noise to their sum, even if nobody was drawn;
# 4. divides by a constant, since the number drawn and the size of the cohort are private too.

import dp_accounting
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from sklearn_grouptest import GroupedNestedCV
from sklearn_grouptest.datasets import make_cohort


class ParticipantDPSGD(ClassifierMixin, BaseEstimator):
    """Logistic regression for the labels 0 and 1, private for whole participants."""

    def __init__(
        self,
        noise_multiplier=0.0,
        clip=1.0,
        sampling_rate=0.25,
        nominal_batch_size=8,
        n_steps=240,
        learning_rate=0.5,
        random_state=None,
    ):
        self.noise_multiplier = noise_multiplier
        self.clip = clip
        self.sampling_rate = sampling_rate
        self.nominal_batch_size = nominal_batch_size
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X, y, groups):
        X, y = validate_data(self, X, y)
        X = np.column_stack([X, np.ones(len(X))])
        _, owners, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        averaging = (owners == np.arange(len(sizes))[:, None]) / sizes[:, None]
        rng = np.random.default_rng(self.random_state)

        weights = np.zeros(X.shape[1])
        for _ in range(self.n_steps):
            drawn = rng.random(len(sizes)) < self.sampling_rate
            gradients = (averaging[drawn] * (expit(X @ weights) - y)) @ X
            noise = 0
            if self.clip is not None:
                norms = np.linalg.norm(gradients, axis=1, keepdims=True)
                gradients /= np.maximum(1, norms / self.clip)
                noise = rng.normal(0, self.noise_multiplier * self.clip, len(weights))
            weights -= (
                self.learning_rate * (gradients.sum(axis=0) + noise) / self.nominal_batch_size
            )
        self.classes_, self.coef_, self.intercept_ = np.array([0, 1]), weights[:-1], weights[-1]
        return self

    def decision_function(self, X):
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

    def epsilon(self, delta, n_fits=1):
        """The budget of ``n_fits`` fits with independent noise, for adding or removing a person."""
        if self.clip is None or self.noise_multiplier == 0:
            return np.inf
        gaussian = dp_accounting.GaussianDpEvent(self.noise_multiplier)
        step = dp_accounting.PoissonSampledDpEvent(self.sampling_rate, gaussian)
        accountant = dp_accounting.rdp.RdpAccountant(orders=range(2, 129))
        return accountant.compose(step, self.n_steps * n_fits).get_epsilon(delta)


# %%
# Clipping and noise, separately
# ------------------------------
# All arms share their cohorts and folds. Clipping alone gives no guarantee, but tells its cost
# from that of the noise.

DELTA = 1e-3  # well below one over the 32 training participants
arms = {
    "Plain SGD": ParticipantDPSGD(clip=None),
    "Clipping only": ParticipantDPSGD(),
    "Noise 2": ParticipantDPSGD(noise_multiplier=2),
    "Noise 5": ParticipantDPSGD(noise_multiplier=5),
    "Noise 15": ParticipantDPSGD(noise_multiplier=15),
}

auroc = {name: [] for name in arms}
for seed in range(8):
    X, y, groups = make_cohort(40, effect=1.2, random_state=seed)
    for name, model in arms.items():
        nested = GroupedNestedCV(model, refit=False, random_state=seed).fit(X, y, groups=groups)
        auroc[name].append(nested.score_)

auroc = pd.DataFrame(auroc)
cost = auroc.rsub(auroc["Plain SGD"], axis=0)
table = {
    "AUROC": auroc.mean(),
    "cost": cost.mean(),
    "its standard error": cost.sem(),
    "epsilon, one fit": {name: model.epsilon(DELTA) for name, model in arms.items()},
    "four fits": {name: model.epsilon(DELTA, n_fits=4) for name, model in arms.items()},
}
print(pd.DataFrame(table).round(3).to_string())
_ = auroc.plot.box(ylabel="Participant AUROC, in 8 cohorts")

# %%
# What the budget does not cover
# ------------------------------
# Epsilon bounds what the weights of **one fit** reveal about one training participant.
#
# - **More fits.** In five folds each person trains four models. The last column is the budget of
#   four fits with independent noise. Every further arm, candidate and permutation adds to it.
# - **Known seeds.** Whoever knows the seed can subtract the noise, and an analysis gives all its
#   folds the same seed. Fit a model for release once, outside the analysis, with secret
#   randomness. NumPy's generator and floating-point noise are not made to resist an attacker.
# - **The evaluation.** Scores, held-out predictions, p-values and the stratified folds read the
#   private labels without noise.
# - **Everything else that is fitted.** Scaling, imputation, feature selection, tuning, calibration
#   and thresholds all read the same people. The simulated features here need no scaler.
