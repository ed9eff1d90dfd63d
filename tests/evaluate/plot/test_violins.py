from dataclasses import replace

import pytest
from matplotlib.figure import Figure

from mrsr.evaluate import stats
from mrsr.evaluate.plot import violins
from mrsr.evaluate.plot.page import COLUMN, Size
from mrsr.evaluate.scores import Scores

SCORES = Scores(
    "psnr",
    ("factor",),
    {
        ("2",): {"a": {"s": 30, "t": 31, "u": 35}, "b": {"t": 22, "s": 20}},
        ("5",): {"b": {"s": 10, "t": 14}},
    },
)


def drawn(**options):
    violins.draw(figure := Figure(), SCORES, Size(), **options)
    return figure


def test_dots_and_the_median_stand_beside_their_methods_name():
    first, second = drawn().axes
    dots, median = second.collections
    assert [label.get_text() for label in first.get_yticklabels()] == ["a", "b"]
    assert dots.get_offsets().round().tolist() == [[10, 1], [14, 1]]
    assert (median.get_segments()[0][0, 0], first.collections[1].get_segments()[0][0, 0]) == (12, 31)
    assert (first.get_xlabel(), second.get_title()) == ("PSNR (dB)", "factor 5 (n\xa0=\xa02)")


def test_lines_join_the_dots_of_one_subject_whatever_the_order_of_the_rows():
    a, _, b, _, lines = drawn().axes[0].collections
    assert sorted(line[:, 0].tolist() for line in lines.get_segments()) == [[30, 20], [31, 22]]
    dots = [*a.get_offsets().tolist(), *b.get_offsets().tolist()]
    assert all(end.tolist() in dots for line in lines.get_segments() for end in line)
    assert len(drawn(lines=False).axes[0].collections) == 4


def test_scores_too_small_to_have_a_variance_still_get_a_violin():
    tiny = {"a": {subject: 1e-300 * n for n, subject in enumerate("stuv")}}
    violins.draw(figure := Figure(), Scores("mse", (), {(): tiny}), Size())
    assert figure.axes[0].collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(0.38)


def test_p_stands_only_where_there_was_a_test():
    figure = drawn(comparison=stats.against(SCORES, "a", None))
    first, second = figure.axes
    # Differences of 10 and 9 give t = 19 with one degree of freedom: p = 2 arctan(1 / 19) / pi.
    assert [(text.get_text(), text.xy[1]) for text in first.texts[1:]] == [("ref.", 0), ("0.033", 1)]
    assert not second.texts and "paired t-test against a" in figure.get_supxlabel()


@pytest.mark.parametrize("size", [Size(), Size(COLUMN)])
def test_many_methods_stay_legible(size, crowded, check_lettering):
    scores = replace(crowded, groups=dict(list(crowded.groups.items())[:3]))
    check_lettering(lambda figure: violins.draw(figure, scores, size, stats.against(scores, None, None)))
