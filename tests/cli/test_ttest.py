import re
import shlex

import numpy as np
import pytest
from helpers import SCORES_A, SCORES_B, mrsr, refusal, rows, score_table
from scipy import stats

CLEAN = score_table({"a": SCORES_A, "b": SCORES_B})


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ([], "paired", stats.ttest_rel(SCORES_A, SCORES_B)),
        (["--independent"], "independent", stats.ttest_ind(SCORES_A, SCORES_B)),
        (["--welch"], "welch", stats.ttest_ind(SCORES_A, SCORES_B, equal_var=False)),
    ],
)
def test_tests_are_scipys(flags, name, expected):
    (row,) = rows(mrsr("ttest", *flags, "-", stdin=CLEAN.encode()))
    assert (
        ",".join(row) == "metric,method_a,method_b,n,mean_a,mean_b,difference,ci_low,ci_high,t,p,p_holm,test"
    )
    assert (row["test"], row["n"], row["difference"]) == (name, "5", "0.5")
    found = [float(row[column]) for column in ("t", "p", "ci_low", "ci_high")]
    assert found == pytest.approx(
        [expected.statistic, expected.pvalue, *expected.confidence_interval()], rel=1e-7
    )


def test_groups_come_in_order_and_are_corrected_together():
    shifts = {
        "10": [0.3, 0.1, 0.2, 0.4, 0.1],
        "2": [0.5, 0.4, 0.6, 0.5, 0.5],
        "2.5": [0.3, 0.1, 0.2, 0.4, 0.09],
    }
    text = "".join(
        score_table({"a": np.add(SCORES_B, s), "b": SCORES_B}, "subject,method,factor,psnr", f"{f},")
        for f, s in shifts.items()
    )
    found = rows(mrsr("ttest", "--by", "factor", "-", stdin=text.encode()))
    assert [row["factor"] for row in found] == ["2", "2.5", "10"]
    p = [float(row["p"]) for row in found]
    assert [float(row["p_holm"]) for row in found] == pytest.approx([3 * p[0], 2 * p[2], 2 * p[2]])


def test_the_advice_for_ambiguous_rows_can_be_followed():
    header = "subject,method,site,psnr"
    text = score_table({"a": SCORES_A, "b": SCORES_B}, header, "St Mary,")
    text += score_table({"a": SCORES_B, "b": SCORES_A}, header, "Guy's,")
    advice = re.search("Choose with (.*), or", refusal("ttest", "-", stdin=text.encode()))[1]
    (row,) = rows(mrsr("ttest", *shlex.split(advice), "-", stdin=text.encode()))
    assert row["difference"] == "0.5"


def renamed(first, second):
    lines = [
        f"{name.format(n)},{method},{score}"
        for name, method, scores in [(first, "a", SCORES_A), (second, "b", SCORES_B)]
        for n, score in enumerate(scores)
    ]
    return "\n".join(["subject,method,psnr", *lines]).encode()


@pytest.mark.parametrize("names", [("sub-0{}", "0{}"), ("0{}", "{}"), ("sub-P{}_T1w", "p{}")])
def test_subjects_are_paired_however_they_are_spelt(names):
    assert mrsr("ttest", "-", stdin=renamed(*names)).stdout == mrsr("ttest", "-", stdin=CLEAN.encode()).stdout


def test_subjects_that_may_be_the_same_are_not_taken_for_two_groups():
    assert "give --welch" in refusal("ttest", "-", stdin=renamed("P0{}", "0{}"))
    assert b"share no subject" in mrsr("ttest", "-", stdin=renamed("1{}", "{}")).stderr


@pytest.mark.parametrize(("name", "column"), [("sub-{}_ses-{}_T2w", "site"), ("{}-{}", "participant_id")])
def test_a_subjects_scans_count_once(name, column):
    lines = [
        f"{name.format(n, visit)},{method},p{n},{score + visit}"
        for method, scores in [("a", SCORES_A), ("b", SCORES_B)]
        for n, score in enumerate(scores)
        for visit in (1, 2, 3)
    ]
    text = "\n".join([f"subject,method,{column},psnr", *lines[:-1]])
    (row,) = rows(mrsr("ttest", "-", stdin=text.encode()))
    assert row["n"] == "5" and float(row["p"]) == pytest.approx(stats.ttest_rel(SCORES_A, SCORES_B).pvalue)
