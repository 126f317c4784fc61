"""Small, seeded versions of the studies in benchmarks/calibration.py."""

from scipy import stats

from benchmarks import calibration


def exceeds_level(rejections):
    test = stats.binomtest(int(rejections.sum()), len(rejections), 0.05, alternative="greater")
    return test.pvalue < 0.001


def test_windows_are_not_independent_but_participants_are():
    null = calibration.simulate(calibration.four_procedures, {"n": 20, "effect": 0}, 40)
    assert exceeds_level(null["window-naive"])
    assert exceeds_level(null["window bootstrap"])
    assert not exceeds_level(null["permutation"])


def test_a_real_effect_is_found():
    found = calibration.simulate(calibration.four_procedures, {"n": 80, "effect": 0.6}, 8)
    assert exceeds_level(found["permutation"])


def test_freezing_the_winner_over_rejects_and_searching_again_does_not():
    null = calibration.simulate(calibration.frozen_winner, {"k": 8}, 50)
    assert exceeds_level(null["frozen"])
    assert not exceeds_level(null["selection-aware"])


def test_blocks_hold_the_level_where_site_confounds():
    null = calibration.simulate(calibration.confounding_site, {}, 50)
    assert exceeds_level(null["free"])
    assert not exceeds_level(null["within sites"])


def test_early_stopping_holds_the_level_and_saves_most_permutations():
    null = calibration.simulate(calibration.early_stopping, {"effect": 0}, 100)
    assert not exceeds_level(null["p <= 0.05"])
    assert null["permutations of 999"].mean() < 200
