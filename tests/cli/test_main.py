import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import MRSR, mrsr, phantom, refusal, save

from mrsr import __version__

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "unloaded"),
    [
        ("--help", "numpy"),
        ("infer --model wiener --factor 2 {0} {1}", "torch"),
        ("downsample --factor 2 {0} {1}", "torch"),
        ("downsample --factor 2 {0} {1}", "scipy.ndimage"),
        ("metrics --reference {0} {0}", "torch"),
        ("info {0} unet", "torch"),
        ("infer --factor 1,1,2 {0} {1}", "sympy"),
        ("denoise --method patch-pca {0} {1}", "torch"),
        ("infer --model sparse --factor 1,1,1.2 {0} {1}", "torch"),
    ],
)
def test_commands_load_only_what_they_need(words, unloaded, scan, out):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mrsr",
        *(w.format(scan, out) for w in words.split()),
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported and unloaded not in imported


@pytest.mark.parametrize(
    "words",
    [
        "infer --factor 2 --voxel 1 a b",
        "infer --factor 1,2 a b",
        "infer --factor nan a b",
        "infer --device gpu a b",
        "infer a",
        "infer --acquisition kspace --slice-thickness 3 a b",
        "downsample a b",
        "infer --shard 0/2 --out-dir a b",
        "denoise --skip-existing a b",
        "denoise --max-memory 4 a b",
        "uncertainty --reference a b c",
        "metrics --pairs a b",
        "metrics --reference a --tag psnr=1 b",
        "train --max-time soon --out a b",
    ],
)
def test_bad_usage_exits_with_2(words):
    assert b"Error" in mrsr(*words.split(), status=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        "infer {0} {1}",
        "denoise {0} {1}",
        "uncertainty {0} {1}",
        "downsample --factor 2 {0} {1}",
        "info {0}",
        "metrics --reference {0} {0}",
    ],
)
def test_bad_input_gets_one_line_and_no_output(words, scan, out):
    scan.write_bytes(scan.read_bytes()[:-9])
    assert str(scan) in refusal(*(word.format(scan, out) for word in words.split()))
    assert list(scan.parent.iterdir()) == [scan]


def test_a_bad_scan_does_not_stop_a_batch(scan, tmp_path):
    done = mrsr(
        "downsample", "--factor", 2, "--out-dir", tmp_path / "low", tmp_path / "absent.nii", scan, status=1
    )
    assert b"absent.nii" in done.stderr and b"1 of 2 scans failed" in done.stderr
    assert [path.name for path in (tmp_path / "low").iterdir()] == [scan.name]


def test_a_batch_never_overwrites_its_inputs_or_itself(scan, tmp_path):
    (tmp_path / "b").mkdir()
    twin = save(tmp_path / "b" / scan.name, phantom())
    assert "both" in refusal("downsample", "--factor", 2, "--out-dir", tmp_path / "low", scan, twin)
    assert "replace an input" in refusal("downsample", "--factor", 2, "--out-dir", tmp_path, scan)


def test_a_batch_never_overwrites_the_grid(scan, tmp_path):
    assert "replace an input" in refusal("infer", "--like", scan, "--out-dir", tmp_path, f"low/{scan.name}")


def test_a_closed_pipe_ends_quietly(scan):
    process = subprocess.Popen(
        [*MRSR, "downsample", "--factor", "1", scan, "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait()


def test_binary_never_goes_to_a_terminal(scan):
    ends = pty.openpty()
    done = subprocess.run(
        [*MRSR, "downsample", "--factor", "2", scan, "-"], stdout=ends[1], stderr=subprocess.PIPE
    )
    for end in ends:
        os.close(end)
    assert done.returncode == 1 and b"terminal" in done.stderr


def test_the_launcher_runs_from_anywhere(tmp_path):
    (tmp_path / "link").symlink_to(ROOT / "bin" / "mrsr")
    assert __version__ in subprocess.check_output(["./link", "--version"], cwd=tmp_path, text=True)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("info - <&-", 1, "standard input: it is closed"),
        ("downsample --factor 2 {0} - >&-", 1, "standard output is closed"),
        ("downsample --factor 2 --out-dir {1} {0} <&- >&- 2>&-", 0, ""),
        ("--help >/dev/full", 1, "No space left"),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(words, status, message, scan, tmp_path):
    line = f"{shlex.join(MRSR)} {words.format(scan, tmp_path / 'out')}"
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (status, status) and message in done.stderr


def test_it_runs_without_sigpipe_as_on_windows():
    program = "import signal; del signal.SIGPIPE; import mrsr.__main__"
    assert __version__ in subprocess.check_output([sys.executable, "-c", program, "--version"], text=True)
