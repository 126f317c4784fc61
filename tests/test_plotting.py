"""What the displays draw, read back from the axes."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV

import sklearn_grouptest as gt
from sklearn_grouptest import plotting

X, Y, GROUPS = gt.datasets.make_cohort(30, effect=0.8, n_windows=(3, 9), random_state=0)
# Matplotlib cannot parse these as formulas, so drawing fails if it tries.
NAMES = np.array(["$a_^$", r"$\nonsense$"])
IDS = np.array([f"$^^{number}$" for number in GROUPS])
CURVES = [
    plotting.ParticipantRocDisplay,
    plotting.ParticipantPrecisionRecallDisplay,
    plotting.ParticipantCalibrationDisplay,
]
OF_ANALYSES = [*CURVES, plotting.ParticipantScoresDisplay, plotting.FoldMapDisplay]
DISPLAYS = [getattr(plotting, name) for name in plotting.__all__]


def fit(estimator=None, y=Y, groups=GROUPS, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return gt.GroupedNestedCV(estimator, random_state=0, **options).fit(X, y, groups=groups)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def results():
    """A result for each display."""
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1, 1e3]}, cv=3, scoring="roc_auc")
    few = {"n_permutations": 39, "random_state": 0}
    test = gt.SelectionAwarePermutationTest(search, selection="best_score", **few)
    identity = gt.IdentityConfoundingTest(RidgeClassifier(), **few)
    return dict.fromkeys(OF_ANALYSES, fit(y=NAMES[Y], groups=IDS)) | {
        plotting.NullDistributionDisplay: test.fit(X, Y, groups=GROUPS),
        plotting.IdentityNullDisplay: identity.fit(X, Y, groups=GROUPS),
        plotting.StabilityDisplay: gt.partition_stability(
            RidgeClassifier(), X, Y, groups=GROUPS, n_partitions=12, random_state=0
        ),
        plotting.PowerDisplay: gt.estimate_power(
            RidgeClassifier(), n_participants=[20, 30, 40], effects=[0, 1], n_replicates=4, **few
        ),
        plotting.WindowAuditDisplay: gt.audit_window_targets(
            **gt.datasets.make_window_predictions(random_state=0)
        ),
    }


def histograms(ax):
    return [patch.get_data() for patch in ax.patches if isinstance(patch, StepPatch)]


def assert_histogram(drawn, scores):
    assert drawn.values.sum() == pytest.approx(1)
    np.testing.assert_allclose(drawn.values * len(scores), np.histogram(scores, drawn.edges)[0])


def verticals(ax):
    return [line.get_xdata()[0] for line in ax.lines]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def all_text(ax):
    return " ".join(text.get_text() for text in ax.findobj(matplotlib.text.Text))


def area(line):
    return metrics.auc(*line.get_data())


@pytest.mark.parametrize("display", DISPLAYS)
def test_draws_where_asked_and_changes_no_setting(display, results, ax):
    settings, figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    drawn = display.from_result(results[display], ax=ax)
    assert drawn.ax_ is ax and drawn.figure_ is ax.figure
    assert pyplot.get_fignums() == figures
    assert dict(matplotlib.rcParams) == settings
    ax.figure.savefig(io.BytesIO(), format="svg")

    assert drawn.plot() is drawn
    pyplot.close(drawn.figure_)
    assert drawn.ax_ is not ax and len(drawn.ax_.get_children()) == len(ax.get_children())


@pytest.mark.parametrize("display", DISPLAYS)
def test_another_result_is_refused(display, ax):
    with pytest.raises(ValueError, match="not a Ridge"):
        display.from_result(Ridge(), ax=ax)


@pytest.mark.parametrize("display", [plotting.NullDistributionDisplay, *OF_ANALYSES])
def test_an_unfitted_test_is_refused(display, ax):
    with pytest.raises(NotFittedError):
        display.from_result(gt.SelectionAwarePermutationTest(Ridge()), ax=ax)


def test_importing_plotting_loads_no_matplotlib():
    code = "import sys, sklearn_grouptest.plotting; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("display", DISPLAYS)
def test_missing_matplotlib_gives_the_pip_command(display, results, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        display.from_result(results[display])


@pytest.mark.parametrize("parse_math", [True, False])
@pytest.mark.parametrize("display", [plotting.ParticipantScoresDisplay, plotting.FoldMapDisplay])
def test_labels_and_ids_are_drawn_as_written(display, parse_math, results):
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": parse_math}):
        ax, page = Figure().subplots(), io.StringIO()
        display.from_result(results[display], ax=ax, show_ids=True)
        ax.figure.savefig(page, format="svg")
    assert all(f">{name}<" in page.getvalue() for name in IDS)
    assert all(f" {name}<" in page.getvalue() for name in NAMES)


@pytest.mark.parametrize("display", OF_ANALYSES)
def test_no_id_is_drawn_by_default(display, results, ax):
    display.from_result(results[display], ax=ax)
    assert "^^" not in all_text(ax)


def test_null_and_frozen_null(results, ax):
    test = results[plotting.NullDistributionDisplay]
    plotting.NullDistributionDisplay.from_result(test, ax=ax)
    searching, frozen = histograms(ax)
    assert_histogram(searching, test.null_scores_)
    assert_histogram(frozen, test.frozen_.null_scores)
    assert verticals(ax) == [test.score_, test.frozen_.score]
    assert legend(ax)[1].endswith(f"p = {test.pvalue_:.3g}")


def test_null_of_a_second_metric(ax):
    test = gt.SelectionAwarePermutationTest(
        RidgeClassifier(), scoring=["roc_auc", "accuracy"], n_permutations=39, random_state=0
    ).fit(X, Y, groups=GROUPS)
    plotting.NullDistributionDisplay.from_result(test, ax=ax, metric="accuracy")
    (drawn,) = histograms(ax)
    assert_histogram(drawn, test.null_scores_by_metric_["accuracy"])
    assert verticals(ax) == [test.scores_["accuracy"]]
    with pytest.raises(ValueError, match="accuracy"):
        plotting.NullDistributionDisplay.from_result(test, metric="f1")


@pytest.mark.parametrize("n_people", [7, 40, 55, 333])
def test_scores_on_a_lattice_show_no_comb(n_people, ax):
    plotting.StabilityDisplay(np.arange(n_people + 1) / n_people, "accuracy").plot(ax)
    shares = histograms(ax)[0].values
    assert len(set(shares[1:])) == 1
    assert histograms(ax)[0].edges[-1] == pytest.approx(1 + 0.5 / n_people)


@pytest.mark.parametrize(
    "scores", [[0.0, 0.0], [0.5], [0.3, 0.1 + 0.2], [-3e12, -1e12, -2.5e12], [1e-14, 3e-14]]
)
def test_degenerate_scores_are_all_drawn(scores, ax):
    plotting.StabilityDisplay(np.array(scores), "score").plot(ax)
    assert_histogram(histograms(ax)[0], scores)


def test_identity_nulls(results, ax):
    test = results[plotting.IdentityNullDisplay]
    plotting.IdentityNullDisplay.from_result(test, ax=ax)
    permuted, shuffled = histograms(ax)
    assert_histogram(permuted, test.null_scores_)
    assert_histogram(shuffled, test.identity_null_scores_)
    assert verticals(ax) == [test.score_, test.identity_statistic_]


def test_identity_null_without_shuffles(ax):
    test = gt.IdentityConfoundingTest(RidgeClassifier(), n_permutations=19, n_shuffles=0)
    plotting.IdentityNullDisplay.from_result(test.fit(X, Y, groups=GROUPS), ax=ax)
    assert len(histograms(ax)) == len(ax.lines) == 1


def test_stability(results, ax):
    result = results[plotting.StabilityDisplay]
    plotting.StabilityDisplay.from_result(result, ax=ax)
    assert_histogram(histograms(ax)[0], result.scores)
    assert verticals(ax) == [result.median]


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
def test_roc_and_precision_recall_are_scikit_learns(estimator, pos_label):
    nested = fit(estimator, pos_label=pos_label)
    truth, scores = nested.participant_labels_ == pos_label, nested.participant_predictions_
    left, right = Figure().subplots(1, 2)
    plotting.ParticipantRocDisplay.from_result(nested, ax=left)
    np.testing.assert_allclose(left.lines[0].get_data(), metrics.roc_curve(truth, scores)[:2])
    assert legend(left) == [f"AUROC {nested.score_:.3f}"]

    plotting.ParticipantPrecisionRecallDisplay.from_result(nested, ax=right)
    expected = metrics.PrecisionRecallDisplay.from_predictions(truth, scores, ax=left).line_
    np.testing.assert_allclose(right.lines[0].get_path().vertices, expected.get_path().vertices)
    assert legend(right) == [f"AP {metrics.average_precision_score(truth, scores):.3f}"]
    assert right.lines[1].get_ydata()[0] == pytest.approx(truth.mean())


@pytest.mark.parametrize(
    ("options", "n_curves"),
    [
        ({"pooling": "rank"}, 1),
        ({"pooling": "rank", "pos_label": 0}, 1),
        ({"pooling": "fold_mean"}, 5),
        ({"aggregate": "median"}, 1),
        ({"aggregate": None}, 1),
        ({"aggregate": None, "weighting": "participants"}, 1),
        ({"cv": gt.RepeatedStratifiedParticipantKFold(n_repeats=3)}, 3),
        ({"cv": gt.StratifiedParticipantShuffleSplit(2, test_size=0.4)}, 2),
        ({"estimator": Ridge()}, 1),
    ],
    ids=str,
)
def test_the_areas_drawn_are_the_analysis_scores(options, n_curves, ax):
    nested = fit(scoring=["roc_auc", "average_precision"], **options)
    plotting.ParticipantRocDisplay.from_result(nested, ax=ax)
    *curves, _diagonal = ax.lines
    assert len(curves) == n_curves
    assert np.mean([area(line) for line in curves]) == pytest.approx(nested.score_)
    display = plotting.ParticipantPrecisionRecallDisplay.from_result(nested, ax=Figure().subplots())
    assert list(display.scores.values()) == [pytest.approx(nested.scores_["average_precision"])]


def test_each_of_three_classes_is_drawn_against_the_others(ax):
    nested = fit(y=np.array(list("abc"))[GROUPS % 3], scoring="roc_auc_ovr")
    plotting.ParticipantRocDisplay.from_result(nested, ax=ax)
    truth, scores = nested.participant_labels_, nested.participant_predictions_
    expected = metrics.roc_auc_score(truth, scores, multi_class="ovr", average=None)
    np.testing.assert_allclose([area(line) for line in ax.lines[:3]], expected)
    one = plotting.ParticipantRocDisplay.from_result(nested, ax=ax, pos_label="b")
    assert one.scores == {"b": pytest.approx(expected[1])}
    with pytest.raises(ValueError, match="'d' is not among"):
        plotting.ParticipantRocDisplay.from_result(nested, pos_label="d")

    own = plotting.ParticipantScoresDisplay.from_result(nested, ax=Figure().subplots())
    np.testing.assert_allclose(own.values, scores[own.participants, own.participants % 3])


def test_analyses_on_one_axes_differ_in_colour(ax):
    for name in NAMES:
        plotting.ParticipantRocDisplay.from_result(fit(), ax=ax, name=name)
    first, second = ax.legend().get_lines()
    assert first.get_color() != second.get_color()
    ax.figure.savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_calibration_is_scikit_learns(strategy, pos_label, ax):
    nested = fit(pos_label=pos_label, pooling="rank")
    plotting.ParticipantCalibrationDisplay.from_result(nested, ax=ax, n_bins=6, strategy=strategy)
    truth, scores = nested.participant_labels_ == pos_label, nested.participant_predictions_
    observed, predicted = calibration_curve(truth, scores, n_bins=6, strategy=strategy)
    np.testing.assert_allclose(ax.lines[0].get_data(), [predicted, observed])
    assert legend(ax) == [f"Brier score {metrics.brier_score_loss(truth, scores):.3f}"]
    if strategy == "quantile":
        bars = [segment[:, 1] for segment in ax.collections[0].get_segments()]
        expected = [binomtest(round(share * 5), 5).proportion_ci() for share in observed]
        np.testing.assert_allclose(bars, expected, atol=1e-9)


def test_calibration_of_rows_has_no_bars(ax):
    plotting.ParticipantCalibrationDisplay.from_result(fit(aggregate=None), ax=ax)
    assert not ax.collections and "rows" in ax.get_ylabel()


def test_curves_that_do_not_exist_are_refused():
    with pytest.raises(ValueError, match=r"needs probabilities.*margins"):
        plotting.ParticipantCalibrationDisplay.from_result(fit(RidgeClassifier()))
    with pytest.raises(ValueError, match="regression"):
        plotting.ParticipantRocDisplay.from_result(fit(Ridge(), np.sin(GROUPS), scoring="r2"))
    one_class = [(np.flatnonzero(GROUPS > 0), np.flatnonzero(GROUPS == 0))]
    with pytest.raises(ValueError, match="no curve"):
        plotting.ParticipantRocDisplay.from_result(fit(cv=one_class, scoring="accuracy"))


def test_scores_are_each_held_out_participants_mean(ax):
    nested = fit(cv=gt.StratifiedParticipantShuffleSplit(3, test_size=0.3))
    display = plotting.ParticipantScoresDisplay.from_result(nested, ax=ax)
    table = pd.DataFrame(nested.tables()["participants"])
    expected = table.groupby("participant")[["label", "prediction"]].mean()
    expected = expected.sort_values(["label", "prediction"])
    assert display.participants.tolist() == expected.index.tolist() and len(expected) < 30
    for label, line in enumerate(ax.lines):
        np.testing.assert_allclose(line.get_ydata(), expected.prediction[expected.label == label])


def test_scores_of_a_regression_stand_against_the_targets(ax):
    nested = fit(Ridge(), np.sin(GROUPS), scoring="r2")
    plotting.ParticipantScoresDisplay.from_result(nested, ax=ax)
    assert metrics.r2_score(*ax.lines[0].get_data()) == pytest.approx(nested.score_)


def test_labels_that_vary_give_each_participants_own_score(ax):
    y = (X[:, 0] + np.random.default_rng(0).normal(size=len(X)) > 0).astype(int)
    nested = fit(y=y, scoring="accuracy", aggregate=None)
    display = plotting.ParticipantScoresDisplay.from_result(nested, ax=ax)
    right = pd.Series((nested.row_predictions_ > 0.5) == y).groupby(GROUPS).mean()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), right[display.participants])
    assert len(display.participants) == 30


def test_fold_map_colours_each_cell_by_its_role(ax):
    nested = fit(cv=gt.StratifiedParticipantShuffleSplit(4, test_size=8, train_size=16))
    display = plotting.FoldMapDisplay.from_result(nested, ax=ax)
    key = dict(zip(legend(ax), ax.get_legend().get_patches(), strict=True))
    image = ax.images[0].get_array()
    for fold, (train, test) in enumerate(nested.folds_):
        roles = {person: "Training" for person in GROUPS[train]}
        roles |= {GROUPS[row]: f"Held out: {Y[row]}" for row in test}
        for column, person in enumerate(display.participants):
            shade = key[roles[person]].get_facecolor() if person in roles else "white"
            assert tuple(image[fold, column]) == to_rgb(shade)


def test_power_has_a_line_and_a_band_for_each_effect(results, ax):
    result = results[plotting.PowerDisplay]
    plotting.PowerDisplay.from_result(result, ax=ax)
    table = pd.DataFrame(result.tables()["power"])
    for series, (_, rows) in enumerate(table.groupby("effect")):
        np.testing.assert_allclose(ax.lines[series].get_xydata(), rows[["n_participants", "power"]])
        corners = set(map(tuple, ax.collections[series].get_paths()[0].vertices))
        assert corners == {
            (r.n_participants, y) for r in rows.itertuples() for y in (r.low, r.high)
        }


def test_power_of_one_size_runs_over_the_effects(ax):
    power, intervals = np.array([[0.1, 0.7]]), np.array([[[0, 0.2], [0.6, 0.8]]])
    plotting.PowerDisplay(np.array([30]), np.array([0, 1]), power, intervals, 0.05).plot(ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.1], [1, 0.7]]


def test_audit_intervals(results):
    targets = results[plotting.WindowAuditDisplay]
    data = gt.datasets.make_window_predictions(random_state=0)
    overlaps = gt.audit_window_overlaps(**data)
    single = gt.audit_windows(**data | {"pred_b": None}, target="subjects")
    cases = [(targets, targets.audits.values()), (overlaps, overlaps.audits), (single, [single])]
    for result, audits in cases:
        ax = plotting.WindowAuditDisplay.from_result(result, ax=Figure().subplots()).ax_
        robust, naive = ([tuple(s[:, 0]) for s in bars.get_segments()] for bars in ax.collections)
        assert robust == [audit.interval for audit in audits]
        assert naive == [audit.naive_interval for audit in audits]
        assert list(ax.lines[0].get_xdata()) == [audit.estimate for audit in audits]
        assert len(ax.lines) == (1 if result is single else 2)
