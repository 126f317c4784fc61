"""The permutation paper's analyses of Depresjon, each with 999 permutations.

    python benchmarks/depresjon.py FOLDER {confounds,selection} [--n-jobs 2]

The data are those of Garcia-Ceja et al. (2018), doi:10.1145/3204949.3208125.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from speed import timed
from workloads import C_GRID, boosting, depresjon, eight_candidates, search

from sklearn_grouptest import SelectionAwarePermutationTest, match_participants
from sklearn_grouptest._inference.frozen import FrozenNull


def run(name, estimator, data, n_jobs, blocks=None, **options):
    test = SelectionAwarePermutationTest(estimator, n_jobs=n_jobs, random_state=0, **options)
    seconds = timed(lambda: test.fit(*data, blocks=blocks))[1]
    null, sizes = test.null_scores_, np.bincount(test.nested_cv_.participant_labels_)
    print(
        f"{name}: classes {sizes}, AUROC {test.score_:.6f}, p {test.pvalue_:.3f}, null mean "
        f"{null.mean():.4f}, 95th {np.quantile(null, 0.95):.4f}, {seconds:.0f} s",
        flush=True,
    )
    return test


def confounds(folder, n_jobs):
    table = pd.read_csv(Path(folder) / "depresjon_windows.csv")
    data = depresjon(folder)
    inner, outer = (StratifiedGroupKFold(k, shuffle=True, random_state=0) for k in (3, 5))
    model = search(LogisticRegression(), C_GRID).set_params(cv=inner)
    matching = match_participants(table.recorded_days, table.label, groups=table.participant)
    print(matching)
    for name, kept, blocks in [
        ("everyone", np.ones(len(table), dtype=bool), None),
        ("without inpatients", table.inpatient.to_numpy() == 0, None),
        ("matched on recording length", matching.mask, matching.blocks),
    ]:
        run(name, model, [part[kept] for part in data], n_jobs, blocks, cv=outer)


def selection(folder, n_jobs):
    data = depresjon(folder)
    for pooling in ("raw", "rank"):
        fixed = run(f"boosting, {pooling}", boosting(), data, n_jobs, pooling=pooling)
        eight = run(
            f"eight candidates, {pooling}",
            eight_candidates(data[0].columns),
            data,
            n_jobs,
            pooling=pooling,
        )
        assert np.array_equal(fixed.permuted_labels_, eight.permuted_labels_)
        paired = FrozenNull.compare({}, fixed.score_, fixed.null_scores_, eight.null_scores_)
        print(
            f"  shift {paired.shift:.4f} {np.round(paired.shift_interval, 4)}, higher in "
            f"{paired.share_higher:.1%} (sign test p {paired.sign_test_pvalue:.2g}), "
            f"95th percentile {paired.upper_tail_shift:+.4f}",
            flush=True,
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (confounds, selection)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("study", choices=studies)
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[options.study](options.folder, options.n_jobs)
