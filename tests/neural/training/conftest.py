import pytest

from mrsr.cohort import manifests
from mrsr.neural.training import trainer
from mrsr.neural.training.request import Request
from mrsr.utils.runtime import Runtime


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run.safetensors"


@pytest.fixture
def train(run, scans, narrow):
    """Trains a narrow `lean` into `run`, in this process. It resumes a run that is there."""

    def train(source=scans, init=narrow, max_time=None, **settings):
        settings = {"patch": 16, "batch": 1, "validation_patches": 2, "weights": "free"} | settings
        request = Request("lean", run, source, None, str(init), True, max_time, None, settings)
        trainer.train(request, manifests.read(source), Runtime("cpu"))

    return train


@pytest.fixture
def narrow(request):
    return request.config.rootpath / "tests/data/0.2.0/run.safetensors"
