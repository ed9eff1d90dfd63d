import subprocess
import sys

# The command line ends by `os._exit`, which gives no lock a chance to be handed back.
SCRIPT = "import os; from mrsr.utils.progress import bar; print(sum(bar(range(4))), flush=True); os._exit(0)"


def test_off_a_terminal_it_prints_nothing_and_leaks_nothing():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"6\n", b"")
