"""Rejection rates at alpha = 0.05 on simulated cohorts whose truth is known.

    python benchmarks/calibration.py STUDY [--scale 0.1] [--n-jobs 2]

Replicate r uses the seed r throughout. ``--scale`` multiplies the numbers of replicates.
"""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_grouptest import SelectionAwarePermutationTest, participant_scorer
from sklearn_grouptest.datasets import make_cohort

ALPHA = 0.05
N_RESAMPLES = 999


def logistic_search():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    grid = {"logisticregression__C": [0.01, 0.1, 1, 10]}
    return GridSearchCV(pipeline, grid, cv=3, scoring=participant_scorer())


def run_test(estimator, data, seed, blocks=None, **options):
    # With 99 permutations p <= 0.05 means at most 4 exceedances, so stopping at the fifth gives
    # the same decision as the whole run.
    options = {"n_permutations": 99, "stop_after": 5} | options
    test = SelectionAwarePermutationTest(estimator, random_state=seed, **options)
    return test.fit(*data, blocks=blocks)


def bootstrap_excludes_half(labels, scores, rng):
    """Whether the class-stratified 95% percentile interval of the AUROC excludes 0.5."""
    positives, negatives = scores[labels == 1], np.sort(scores[labels == 0])
    hits, misses = (
        rng.multinomial(len(side), np.full(len(side), 1 / len(side)), N_RESAMPLES)
        for side in (positives, negatives)
    )
    below = np.pad(misses.cumsum(axis=1), ((0, 0), (1, 0)))[:, negatives.searchsorted(positives)]
    areas = (hits * below).sum(axis=1) / (len(positives) * len(negatives))
    low, high = np.quantile(areas, [0.025, 0.975])
    return low > 0.5 or high < 0.5


def four_procedures(seed, n, effect):
    data = _, y, _ = make_cohort(n, effect=effect, random_state=seed)
    test = run_test(logistic_search(), data, seed)
    nested, rng = test.nested_cv_, np.random.default_rng(seed)
    rows, people = nested.row_predictions_, nested.participant_predictions_
    return {
        "window-naive": stats.mannwhitneyu(rows[y == 1], rows[y == 0]).pvalue <= ALPHA,
        "window bootstrap": bootstrap_excludes_half(y, rows, rng),
        "participant bootstrap": bootstrap_excludes_half(nested.participant_labels_, people, rng),
        "permutation": test.pvalue_ <= ALPHA,
        "mean AUROC": test.score_,
    }


def subset_search(k):
    """Each candidate is a logistic model of three features of the twelve."""
    subsets = [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 8],
        [9, 10, 11],
        [0, 3, 6],
        [1, 4, 9],
        [2, 7, 10],
        [5, 8, 11],
    ]
    steps = [make_column_transformer((StandardScaler(), subset)) for subset in subsets[:k]]
    pipeline = Pipeline([("features", steps[0]), ("model", LogisticRegression())])
    return GridSearchCV(pipeline, {"features": steps}, cv=5, scoring=participant_scorer())


def best_score_level(seed, k):
    data = make_cohort(40, effect=0, random_state=seed)
    test = run_test(subset_search(k), data, seed, selection="best_score", compare_frozen=False)
    return {"selection-aware": test.pvalue_ <= ALPHA}


def frozen_winner(seed, k):
    data = make_cohort(40, effect=0, random_state=seed)
    test = run_test(subset_search(k), data, seed, selection="best_score", stop_after=None)
    frozen, null = test.frozen_, test.null_scores_
    return {
        "frozen": frozen.pvalue <= ALPHA,
        "selection-aware": test.pvalue_ <= ALPHA,
        "null mean, frozen": frozen.null_scores.mean(),
        "null mean, aware": null.mean(),
        "95th, frozen": np.quantile(frozen.null_scores, 0.95),
        "95th, aware": np.quantile(null, 0.95),
    }


def confounding_site(seed):
    """Two sites of 20, with prevalence 0.2 and 0.8 and shifted features, and no effect within."""
    X, _, groups = make_cohort(40, effect=0, random_state=seed)
    rng = np.random.default_rng(seed)
    labels = np.concatenate([rng.permutation(20) < 4, rng.permutation(20) < 16])
    sites = groups // 20
    X[:, :4] += 2 * sites[:, None]
    data, model = (X, labels[groups], groups), make_pipeline(StandardScaler(), LogisticRegression())
    return {
        "free": run_test(model, data, seed).pvalue_ <= ALPHA,
        "within sites": run_test(model, data, seed, blocks=sites).pvalue_ <= ALPHA,
    }


def early_stopping(seed, effect):
    data = make_cohort(40, effect=effect, random_state=seed)
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    test = run_test(model, data, seed, n_permutations=999, stop_after=20)
    rates = {f"p <= {level}": test.pvalue_ <= level for level in (0.01, ALPHA, 0.2)}
    return rates | {"permutations of 999": test.n_permutations_}


STUDIES = {
    "procedures": [
        (four_procedures, {"n": n, "effect": effect}, 500 if effect else 2000)
        for effect in (0, 0.6, 0.3)
        for n in (40, 20, 80)
    ],
    "selection": [(frozen_winner, {"k": k}, 1000) for k in (1, 4, 8)],
    "selection-level": [(best_score_level, {"k": 4}, 10_000)],
    "sites": [(confounding_site, {}, 2000)],
    "stopping": [(early_stopping, {"effect": 0}, 2000), (early_stopping, {"effect": 0.6}, 500)],
}


def simulate(study, settings, n_replicates, n_jobs=None):
    """The outcomes of the replicates, as one array for each name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = Parallel(n_jobs)(delayed(study)(seed, **settings) for seed in range(n_replicates))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()
    for study, settings, n_replicates in STUDIES[options.study]:
        count = max(1, round(n_replicates * options.scale))
        outcomes = simulate(study, settings, count, options.n_jobs)
        print(settings, f"{count} replicates")
        for name, values in outcomes.items():
            text = f"  {name:<24}{values.mean():.4f}"
            if values.dtype == bool:
                low, high = stats.binomtest(int(values.sum()), count).proportion_ci()
                text += f"  [{low:.3f}, {high:.3f}]"
            print(text, flush=True)
