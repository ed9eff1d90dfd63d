import numpy as np
import pytest
from matplotlib.figure import Figure

from mrsr.evaluate import charts
from mrsr.evaluate.scores import Scores
from mrsr.io.table import Table

SCORES = Scores(
    "psnr",
    ("factor",),
    {
        ("2",): {"a": {"s": 30, "t": 31, "u": 35}, "b": {"s": 20, "t": 20}},
        ("5",): {"b": {"s": 10, "t": 14}},
    },
)


def test_a_violin_has_its_dots_and_median_over_its_methods_name():
    charts.violin(figure := Figure(), SCORES)
    first, second = figure.axes
    _, dots, median = second.collections
    assert [label.get_text() for label in second.get_xticklabels()] == ["a", "b"]
    assert dots.get_offsets().round().tolist() == [[1, 10], [1, 14]]
    assert (median.get_segments()[0][0, 1], first.collections[2].get_segments()[0][0, 1]) == (12, 31)
    assert (first.get_ylabel(), second.get_title()) == ("PSNR (dB)", "factor 5")


def test_factors_show_the_mean_and_deviation_at_their_true_places():
    charts.factors(figure := Figure(), SCORES)
    (a, _, _), (b, _, (bars,)) = figure.axes[0].containers
    np.testing.assert_allclose(b.get_xydata(), [[2, 20], [5, 12]], atol=0.05)
    np.testing.assert_allclose(a.get_xydata()[:, 1], [32, np.nan])
    assert np.ptp(bars.get_segments()[1][:, 1]) == pytest.approx(2 * np.std([10, 14], ddof=1))


def test_training_draws_each_column_against_the_one_asked_for():
    row = {"step": "5", "seconds": "7", "train_loss": "1", "val_loss": "2", "val_gain_db": "3"}
    charts.training(figure := Figure(), {"run": Table([row], ",", [2])}, "seconds")
    drawn = [(line.get_linestyle(), *line.get_xydata()[0]) for axes in figure.axes for line in axes.lines]
    assert drawn == [(":", 7, 1), ("-", 7, 2), ("-", 7, 3)]
