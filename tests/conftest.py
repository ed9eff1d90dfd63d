import os

# Tests run side by side, a process a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import shutil

import forked
import hypothesis
import numpy as np
import pytest
from helpers import COLIN, phantom, save

from mrsr.image.volume import Volume
from mrsr.io import images
from mrsr.utils import resources

resources.spare_page_faults()

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def scan(tmp_path):
    return save(tmp_path / "scan.nii.gz", phantom())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.nii.gz"


@pytest.fixture(scope="session")
def scripts(tmp_path_factory, pytestconfig):
    """A copy of bin/, in which `mrsr` is forked too."""
    folder = shutil.copytree(pytestconfig.rootpath / "bin", tmp_path_factory.mktemp("checkout") / "bin")
    with forked.launcher() as text:
        (folder / "mrsr").write_text(text)
        yield folder


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for seed in range(4):
        save(folder / f"sub-{seed}_T1w.nii.gz", phantom((40, 44, 36), seed))
    return folder


@pytest.fixture(scope="session")
def brain():
    """A corner of a real head: cortex, skull, scalp and air."""
    whole = images.read(COLIN)
    return Volume(whole.data[10:82, 60:140, 70:154].copy(), whole.grid.lattice((72, 80, 84), 1, (10, 60, 70)))


@pytest.fixture(scope="session")
def corner(brain):
    """A quarter as much, for tests that run a network several times."""
    return Volume(brain.data[:48, 16:64, 12:60].copy(), brain.grid.lattice((48,) * 3, 1, (0, 16, 12)))
