import os
import subprocess
import sys

import forked
import pytest
from helpers import mrsr
from safetensors.torch import load_file
from torch.distributed import TCPStore

SMALL = ["--patch", "16", "--validation-patches", "2", "--threads", "1"]
STEPS = ["--batch", "5", "--micro-batch", "1", "--steps", "4", "--optimiser", "adam"]


def by_torchrun(words):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    subprocess.run([*torchrun, *local, "-m", "--", "mrsr", *words], check=True, timeout=120)


def by_forking(words):
    """With the variables that torchrun sets, but without importing torch three times."""
    store = TCPStore("127.0.0.1", 0, is_master=True)
    shared = os.environ | {"MASTER_ADDR": store.host, "MASTER_PORT": str(store.port), "WORLD_SIZE": "2"}
    shared |= {"TORCHELASTIC_RUN_ID": "test", "TORCHELASTIC_USE_AGENT_STORE": "True"}
    processes = [forked.start(words, environment=shared | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    for process in processes:
        process.join(120)
        process.kill()
    assert [process.exitcode for process in processes] == [0, 0]


@pytest.mark.parametrize(
    ("launch", "options", "part"),
    [(by_torchrun, [], ""), (by_forking, ["--specialists", "--distil"], "stacks.")],
)
def test_two_processes_take_the_same_steps_as_one(launch, options, part, scans, tmp_path):
    words = ["train", *SMALL, *STEPS, *options, scans, "--out"]
    mrsr(*words, tmp_path / "one")
    launch([*words, tmp_path / "two"])
    one, two = (load_file(tmp_path / f"{name}.state.safetensors") for name in ("one", "two"))
    for name in (f"{part}out.weight", "optimiser.0.6.exp_avg"):
        assert (one[name] - two[name]).norm() < 0.02 * one[name].norm()
