import pytest
import torch

from mrsr.neural.training.muon import DECAY, MOMENTUM, Muon


@pytest.mark.parametrize("shape", [(8, 6, 3, 3, 3), (24, 8, 1, 1, 1)])
def test_it_takes_the_steps_of_torchs_own(shape):
    def rows(x):
        return x.movedim(1, -1).reshape(len(x), -1).clone()

    torch.manual_seed(0)
    kernels = [torch.zeros(shape).contiguous(memory_format=torch.channels_last_3d) for _ in range(2)]
    matrices = list(map(rows, kernels))
    ours, theirs = Muon(kernels), torch.optim.Muon(matrices, 0.1, DECAY, MOMENTUM)
    ours.param_groups[0]["lr"] = 0.1
    for _ in range(3):
        for kernel, matrix in zip(kernels, matrices, strict=True):
            kernel.grad = torch.randn_like(kernel)
            matrix.grad = rows(kernel.grad)
        ours.step()
        theirs.step()
    for kernel, matrix in zip(kernels, matrices, strict=True):
        assert (rows(kernel) - matrix).norm() < 0.04 * matrix.norm()
        torch.testing.assert_close(ours.state[kernel], theirs.state[matrix])
