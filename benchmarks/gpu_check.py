"""Whether mrsr works on this machine's GPU, and how fast: python gpu_check.py SCAN

Runs the tests that compare CUDA with the CPU, then the timings of inside.py. The exit status is 0 only if
there is a GPU and every one of those tests ran and passed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import torch
from rich.console import Console
from rich.table import Table

from mrsr.neural import device
from mrsr.utils.errors import InputError


def tests():
    """Return how many passed, and how many there are."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = [sys.executable, "-m", "pytest", "--quiet", "-k", "test_cuda", "--junit-xml", report]
        subprocess.run(command, cwd=Path(__file__).parents[1], stdout=sys.stderr)
        counts = ElementTree.parse(report).find("testsuite").attrib
    total = int(counts["tests"])
    return total - sum(int(counts[kind]) for kind in ("errors", "failures", "skipped")), total


def main(scan):
    try:
        card = device.choose("cuda")
    except InputError as error:
        cause = str(error).partition("; use --device")[0]
        sys.exit(f"No usable GPU with torch {torch.__version__}, so nothing was checked: {cause}.")
    import inside

    passed, total = tests()
    table = Table("Check", "Result", box=None)
    table.add_row("GPU", torch.cuda.get_device_name(card))
    table.add_row("torch", f"{torch.__version__}, in {str(device.precision(card)).removeprefix('torch.')}")
    table.add_row("CUDA tests", f"{passed} of {total} passed")
    try:
        for row in inside.measures(scan):
            table.add_row(*row)
    finally:
        Console(markup=False).print(table)
    sys.exit(0 if 0 < passed == total else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
