"""What the gradient-profile constraint adds to the sparse solver: python sharpness.py SCAN"""

import sys
from functools import partial

from mrsr.classical import sparse
from mrsr.evaluate.metrics import Scorer
from mrsr.io import images
from mrsr.tasks import downsample
from mrsr.tasks.upsample import Upsampler

if __name__ == "__main__":
    truth, upsample = images.read(sys.argv[1]), Upsampler("sparse")
    low = downsample.scan(truth, truth.grid.scaled(2))
    print("constraint,psnr")
    for sharpness in (True, False):
        upsample.solver = partial(sparse.solve, sharpness=sharpness)
        print(f"{sharpness},{Scorer(truth).score(upsample(low, truth.grid), ['psnr'])['psnr']:.3f}")
