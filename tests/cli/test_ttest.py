import numpy as np
import pytest
from helpers import mrsr, rows
from scipy import stats

from mrsr.evaluate import scores
from mrsr.evaluate.stats import compare
from mrsr.utils.errors import InputError

A, B = [28.5, 30.4, 32.6, 34.5, 36.5], [28, 30, 32, 34, 36]


def table(columns, header="subject,method,psnr", tag=""):
    lines = [
        f"s{i},{method},{tag}{value}" for method, values in columns.items() for i, value in enumerate(values)
    ]
    return "\n".join([header, *lines, ""])


CLEAN = table({"a": A, "b": B})


def result(text, tmp_path, test=None):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return compare(scores.read([str(tmp_path / "t.csv")], None, []), test, 0.95)


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ([], "paired", stats.ttest_rel(A, B)),
        (["--independent"], "independent", stats.ttest_ind(A, B)),
        (["--welch"], "welch", stats.ttest_ind(A, B, equal_var=False)),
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
        table({"a": np.add(B, s), "b": B}, "subject,method,factor,psnr", f"{f},") for f, s in shifts.items()
    )
    found = rows(mrsr("ttest", "--by", "factor", "-", stdin=text.encode()))
    assert [row["factor"] for row in found] == ["2", "2.5", "10"]
    p = [float(row["p"]) for row in found]
    assert [float(row["p_holm"]) for row in found] == pytest.approx([3 * p[0], 2 * p[2], 2 * p[2]])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";")
        .replace(".", ",")
        .replace(",5\n", ",500\n")
        .replace(",4\n", ",400\n")
        .replace(",6\n", ",600\n"),
        table({"a": [f'"{a}"'.replace(".", ",") for a in A], "b": B}),
        "Results, January\n\n" + CLEAN.replace("subject,method,psnr", "Subject, Method, PSNR") + ",,\n",
        table({"a": A}) + "method,psnr,subject\n" + "".join(f"b,{B[i]},s{i}\n" for i in (3, 1, 4, 0, 2)),
        CLEAN + "s8,a,inf\ns8,b,3\ns9,a,\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_result(text, tmp_path):
    assert result(text, tmp_path) == result(CLEAN, tmp_path)


def test_dropped_rows_are_named(tmp_path, caplog):
    result(CLEAN + "lost,a,nan\nlone,b,3\n", tmp_path)
    assert "lost (a)" in caplog.text and "lone" in caplog.text


@pytest.mark.parametrize("shift", [0, 0.1])
def test_a_constant_difference_has_no_test(shift, tmp_path):
    (row,) = result(table({"a": np.add(A, shift), "b": A}), tmp_path)
    assert (row["test"], row["p"], row["difference"]) == ("undefined", None, pytest.approx(shift))


def test_separate_groups_get_welchs_test(tmp_path):
    assert result(table({"a": A}) + table({"b": B}).replace("\ns", "\nother"), tmp_path)[0]["test"] == "welch"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "s0,a,1\n", "s0 has two rows"),
        (CLEAN + "\u00e9,a,1\ne\u0301,a,2\n", "has two rows"),
        (CLEAN + "s7,A,1\n", "differ only in case"),
        (table({"a": A, "b": B[:1]}), "two subjects"),
        (table({"a": A}), "no second method"),
        (CLEAN + 's7,a,"1,234"\n', "fraction or thousands"),
        (CLEAN + "s7,a,1,5\n", "4 cells under 3 columns"),
        (CLEAN + "s7,a,high\n", "not a plain number"),
        ("a,b\n1,2\n", "no line names"),
    ],
)
def test_an_unusable_table_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        result(text, tmp_path)
