"""The analyses that the benchmarks time, and the plain scikit-learn loop that they are held to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline as SamplerPipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_grouptest import StratifiedParticipantKFold, participant_scorer
from sklearn_grouptest.datasets import make_cohort

OUTER = StratifiedParticipantKFold(5, random_state=0)
INNER = StratifiedParticipantKFold(3, random_state=1)
C_GRID = {"model__C": [0.01, 0.1, 1, 10]}
ALPHA_GRID = {"model__alpha": [0.1, 1, 10, 100]}


@dataclass
class Workload:
    estimator: Any
    data: tuple[Any, np.ndarray, np.ndarray]
    floor: float
    n_permutations: int = 999
    n_plain: int = 4

    @property
    def scoring(self):
        return "r2" if is_regressor(self.estimator) else "roc_auc"


class NearestMean(ClassifierMixin, BaseEstimator):
    """An estimator that the engine knows nothing about, and whose fit costs next to nothing."""

    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def decision_function(self, X):
        distances = (np.abs(X[:, None] - self.means_) ** self.power).sum(axis=2)
        return distances[:, 0] - distances[:, 1]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def search(model, grid, *middle, scoring="roc_auc", pipeline=Pipeline):
    steps = [("scale", StandardScaler()), *middle, ("model", model)]
    return GridSearchCV(pipeline(steps), grid, cv=INNER, scoring=scoring)


def depresjon(folder):
    table = pd.read_csv(Path(folder) / "depresjon_windows.csv")
    return table.filter(regex="^(pop|rel)_"), table.label.to_numpy(), table.participant.to_numpy()


def boosting(learning_rate=0.1, max_leaf_nodes=31):
    return HistGradientBoostingClassifier(
        learning_rate=learning_rate, max_leaf_nodes=max_leaf_nodes, random_state=0
    )


def eight_candidates(columns):
    """The permutation paper's search: four logistic models, two forests and two boosters."""

    def logistic(C, prefix=""):
        kept = [name for name in columns if name.startswith(prefix)]
        first = make_column_transformer((StandardScaler(), kept)) if prefix else StandardScaler()
        return make_pipeline(first, LogisticRegression(C=C))

    models = [logistic(0.1), logistic(1), logistic(1, "pop_"), logistic(1, "rel_")]
    models += [RandomForestClassifier(min_samples_leaf=n, random_state=0) for n in (2, 8)]
    models += [boosting(0.1, 31), boosting(0.05, 7)]
    pipeline = Pipeline([("model", models[0])])
    return GridSearchCV(pipeline, {"model": models}, cv=INNER, scoring=participant_scorer())


def workloads(folder=None):
    """Workloads by name. Those on Depresjon need the data folder."""
    X, _, groups = cohort = make_cohort(55, random_state=0)
    level = pd.Series(X[:, 0] + X[:, 5]).groupby(groups).transform("mean")
    thirds = pd.qcut(level, 3, labels=False).to_numpy()
    scans = make_cohort(60, n_windows=1, n_features=2000, random_state=0)
    listing = make_cohort(30, n_windows=20, prevalence=0.5, random_state=0)
    wide = make_cohort(60, n_windows=10, n_features=2000, random_state=0)
    logistic, own = LogisticRegression(), participant_scorer()
    select = search(logistic, {"k__k": [10, 50], "model__C": [0.1, 1]}, ("k", SelectKBest()))
    pca_grid = {"pca__n_components": [5, 20], "model__C": [0.1, 1]}
    project = search(logistic, pca_grid, ("pca", PCA(random_state=0)))
    svc_grid = {"k__k": [4, 8], "model__C": [0.1, 1], "model__gamma": ["scale", 0.1]}
    svc = search(SVC(), svc_grid, ("k", SelectKBest()), scoring="balanced_accuracy")
    sampler = ("sample", RandomUnderSampler(random_state=0))
    lda = LinearDiscriminantAnalysis()
    found = {
        "logistic": Workload(search(logistic, C_GRID), cohort, 50),
        "logistic, participant scorer": Workload(search(logistic, C_GRID, scoring=own), cohort, 50),
        "ridge classifier": Workload(search(RidgeClassifier(), ALPHA_GRID), cohort, 200),
        "ridge classifier, participant scorer": Workload(
            search(RidgeClassifier(), ALPHA_GRID, scoring=own), cohort, 500
        ),
        "ridge regression": Workload(
            search(Ridge(), ALPHA_GRID, scoring="r2"), (X, level.to_numpy(), groups), 200
        ),
        "multiclass logistic": Workload(
            search(logistic, C_GRID, scoring="accuracy"), (X, thirds, groups), 20, 299
        ),
        "LDA": Workload(search(lda, {"model__tol": [1e-4, 1e-3, 1e-5, 1e-6]}), cohort, 100),
        "LDA, no search": Workload(make_pipeline(StandardScaler(), lda), cohort, 100, 999, 20),
        "GaussianNB": Workload(
            search(GaussianNB(), {"model__var_smoothing": [1e-9, 1e-3, 0.1, 1]}), cohort, 100
        ),
        "GaussianNB, no search": Workload(
            make_pipeline(StandardScaler(), GaussianNB()), cohort, 100, 999, 20
        ),
        "SelectKBest, 60 x 2,000": Workload(select, scans, 10, 199),
        "SelectKBest, 600 x 2,000": Workload(select, wide, 10, 63, 2),
        "PCA, 60 x 2,000": Workload(project, scans, 10, 99, 2),
        "PCA, 600 x 2,000": Workload(project, wide, 10, 19, 1),
        "SelectKBest and SVC, 600 rows": Workload(svc, listing, 2.5, 19, 2),
        "sampler and logistic": Workload(
            search(logistic, C_GRID, sampler, pipeline=SamplerPipeline), cohort, 2, 19
        ),
        "unknown estimator, cheap fit": Workload(
            GridSearchCV(NearestMean(), {"power": [0.5, 1, 2, 3]}, cv=INNER, scoring="roc_auc"),
            cohort,
            1.5,
            49,
        ),
        "unknown estimator, costly fit": Workload(
            GridSearchCV(
                ExtraTreesClassifier(30, random_state=0),
                {"min_samples_leaf": [2, 8]},
                cv=INNER,
                scoring="roc_auc",
            ),
            cohort,
            1,
            3,
            3,
        ),
    }
    if folder:
        real = depresjon(folder)
        found |= {
            "Depresjon: logistic": Workload(search(logistic, C_GRID), real, 25, 999, 8),
            "Depresjon: logistic, C up to 1": Workload(
                search(logistic, {"model__C": [0.001, 0.01, 0.1, 1]}), real, 25, 999, 8
            ),
            "Depresjon: forest": Workload(RandomForestClassifier(random_state=0), real, 6, 49, 3),
            "Depresjon: boosting": Workload(boosting(), real, 5, 49, 3),
            "Depresjon: eight candidates": Workload(
                eight_candidates(real[0].columns), real, 6, 9, 1
            ),
        }
    return found


def plain_score(estimator, X, y, groups):
    """Clone and fit the estimator for each outer fold, and score the participants' means."""
    rows = X.iloc if hasattr(X, "iloc") else X
    routed = not isinstance(getattr(estimator, "scoring", ""), str)
    means = []
    for train, test in OUTER.split(X, y, groups):
        ids = {"groups": groups[train]} if hasattr(estimator, "cv") else {}
        with config_context(enable_metadata_routing=routed):
            model = clone(estimator).fit(rows[train], y[train], **ids)
        method = next(
            m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m)
        )
        means.append(pd.DataFrame(getattr(model, method)(rows[test])).groupby(groups[test]).mean())
    outputs = pd.concat(means).sort_index().to_numpy()
    labels = pd.Series(y).groupby(groups).first()
    if is_regressor(estimator):
        return r2_score(labels, outputs)
    return roc_auc_score(
        labels, outputs if outputs.shape[1] > 2 else outputs[:, -1], multi_class="ovr"
    )
