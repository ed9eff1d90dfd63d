"""The settings of a training run. Each is an option of `mrsr train`, whose help says what it does."""

from dataclasses import dataclass

TASKS = ("super-resolve", "denoise")
LOSSES = ("relative", "ssim", "l1", "mse", "mixed-gradient", "perceptual-l1", "perceptual-ssim")


@dataclass(frozen=True)
class Recipe:
    wrapper: str = "residual"
    factors: tuple[float, ...] = ()  # none: any acquisition, drawn for each patch
    patch: int = 32
    patches_per_volume: int = 60
    batch: int = 4
    micro_batch: int = 8
    loss: str = "relative"
    features: str = "unet"
    optimiser: str = "muon"
    rate: float = 7e-3
    schedule: str = "linear"
    weights: str = "symmetric"
    specialists: bool = False
    distil: bool = False
    steps: int | None = None  # with no epochs either, the schedule is fitted to the time allowed
    epochs: int | None = None
    validate_every: int | None = 1000  # None: every epoch
    validation_patches: int | None = 192  # None: twice `patches_per_volume` from each scan
    seed: int = 0

    @property
    def task(self) -> str:
        return task_of(self.wrapper)


def task_of(wrapper: str) -> str:
    return wrapper if wrapper in ("denoise", "guide") else "super-resolve"


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        wrapper="plain",
        factors=(2, 2.5, 3, 3.5, 4),
        patch=64,
        batch=22,
        micro_batch=2,
        loss="ssim",
        optimiser="adam",
        rate=1e-4,
        schedule="plateau",
        weights="xavier",
        epochs=50,
        validate_every=None,
        validation_patches=None,
    ),
}
