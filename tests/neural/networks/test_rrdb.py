import torch

from mrsr.neural.networks.rrdb import Dense


@torch.no_grad()
def test_a_dense_block_equals_its_layers_run_one_by_one():
    block, x = Dense(6), torch.randn(1, 6, 5, 6, 7, generator=torch.manual_seed(0))
    maps = x
    for layer in block.layers:
        maps = torch.cat([maps, layer(maps).relu()], 1)
    torch.testing.assert_close(block(x), block.fuse(maps))
