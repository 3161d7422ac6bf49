import numpy as np
import pytest

from sketchtex_rt.evaluation import scores_of


def test_hand_worked_ranking():
    scores = scores_of(np.array([[1, 0, 1, 0], [0, 0, 0, 1]], bool), np.array([2, 2]), ks=(1, 3))
    assert scores.precision == pytest.approx({1: 1 / 2, 3: 1 / 3})
    assert scores.mean_average_precision == pytest.approx(((1 + 2 / 3) / 2 + (1 / 4) / 2) / 2)
    assert scores.curve == pytest.approx([(1 + 1 / 4) / 2] * 6 + [(2 / 3 + 0) / 2] * 5)
