"""Type-I error of the window audit under true nulls.

    python benchmarks/window_calibration.py [records|stress|population|single] [--replicates N]

Each line gives, in percent, how often a 95% interval misses the truth. "width" is the default's
median width over that of the narrowest fixed-width interval that covers in 95% of replicates.
"""

import argparse
import zlib

import numpy as np

from sklearn_grouptest._audit.windows.inference import Analysis, Settings
from sklearn_grouptest._audit.windows.predictions import check_predictions
from sklearn_grouptest.datasets import make_window_predictions

COLUMNS = ["y_true", "pred_a", "pred_b", "subjects", "sessions", "starts"]
REFERENCES = {"records": ["bartlett"], "sessions": ["sandwich"], "subjects": []}
CLASSES = {"n_classes": 5, "class_weights": [50, 25, 15, 7, 3]}


def uneven(rng, size, median):
    return np.clip(rng.lognormal(np.log(median), 1, size), 1, 20 * median).round().astype(int)


def recordings(rng, n_subjects=20, **options):
    return make_window_predictions(n_subjects, random_state=rng.integers(2**31), **options)


def uneven_recordings(rng, **options):
    return recordings(rng, n_windows=uneven(rng, 60, 42), **options)


def gappy_recordings(rng):
    data = recordings(rng, n_windows=100)
    kept = np.repeat(rng.random(len(data["y_true"]) // 5) > 0.3, 5)
    return data | {name: data[name][kept] for name in COLUMNS}


def central_errors(rng):
    data = recordings(rng)
    data["pred_b"] = np.where(abs(data["starts"] - 35) < 12, data["pred_b"], data["pred_a"])
    return data


def people(rng, n_subjects=22, median_sessions=None, **options):
    sessions = (
        np.full(n_subjects, 4)
        if median_sessions is None
        else uneven(rng, n_subjects, median_sessions)
    )
    return recordings(
        rng,
        n_subjects,
        n_sessions=sessions,
        n_windows=uneven(rng, sessions.sum(), 25),
        effect_correlation=0.5,
        **CLASSES | options,
    )


BOTH_METRICS = ["accuracy", "macro_f1"]
RECORDS = [("records", "accuracy")]
POPULATION = [(target, metric) for target in ["sessions", "subjects"] for metric in BOTH_METRICS]
STUDIES = {
    "records": [
        (
            f"{name}, {overlap:.0%} overlap",
            design,
            {"overlap": overlap} | CLASSES,
            [("records", metric) for metric in BOTH_METRICS],
        )
        for name, design in [("70 windows", recordings), ("uneven", uneven_recordings)]
        for overlap in [0, 0.5, 0.75]
    ],
    "stress": [
        ("20 windows", recordings, {"n_windows": 20}, RECORDS),
        ("persistent", recordings, {"persistence": 0.8}, RECORDS),
        ("20 windows, persistent", recordings, {"n_windows": 20, "persistence": 0.8}, RECORDS),
        ("gaps", gappy_recordings, {}, RECORDS),
        ("central errors", central_errors, {}, RECORDS),
        ("3 sessions", recordings, {"n_subjects": 1}, RECORDS),
        ("1 session", recordings, {"n_subjects": 1, "n_sessions": 1, "n_windows": 300}, RECORDS),
    ],
    "population": [
        ("4 sessions each", people, {}, POPULATION),
        ("uneven session counts", people, {"median_sessions": 3}, POPULATION),
    ],
    "single": [
        ("one model", recordings, {"subject_sd": 0, "session_sd": 0}, RECORDS),
        ("one model, uneven counts", people, {"median_sessions": 3}, POPULATION[::2]),
    ],
}


def run(name, design, options, questions, replicates, single):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    truth = 0.8 if single else 0
    intervals = {question: [] for question in questions}
    for _ in range(replicates):
        data = check_predictions(**design(rng, **options) | ({"pred_b": None} if single else {}))
        for target, metric in questions:
            # The estimators behind audit_windows, without its diagnostics.
            default, *others = (
                Analysis(data, Settings(target, metric, method))
                for method in ["auto", *REFERENCES[target]]
            )
            found = [analysis.uncertainty() for analysis in [default, *others]] + [default.naive()]
            intervals[target, metric].append([one.interval for one in found])
    for (target, metric), found in intervals.items():
        low, high = np.transpose(found) - truth
        rates = 100 * np.mean((low > 0) | (high < 0), axis=1)
        width = np.median(high[0] - low[0]) / np.quantile(abs(high[0] + low[0]), 0.95)
        methods = ["default", *REFERENCES[target], "naive"]
        cells = "  ".join(f"{a} {b:4.1f}" for a, b in zip(methods, rates, strict=True))
        print(f"{name:26}{target:9}{metric:9} {cells}  width {width:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=list(STUDIES))
    parser.add_argument("--replicates", type=int, default=5000)
    arguments = parser.parse_args()
    for study in [arguments.study] if arguments.study else STUDIES:
        for scenario in STUDIES[study]:
            run(*scenario, arguments.replicates, single=study == "single")
