"""When a run validates and ends, and its learning rate on the way."""

from dataclasses import dataclass, replace
from math import ceil, inf, nextafter

from mrsr.neural.training.recipe import Recipe
from mrsr.neural.training.state import Progress

DEFAULT_SECONDS = 1800
WARM_UP = 30  # steps
DECAY = 0.8  # the last share of a run, over which the linear schedule falls to zero
VALIDATION_SHARE = 0.1  # of the time allowed: the most that one validation may take
NEGLIGIBLE = 1.0  # seconds: no time is set aside for a validation shorter than this
PATIENCE, CUT = 3, 0.1  # of the plateau schedule


def linear_share(step: int, done: float) -> float:
    """The share of its full rate that the linear schedule gives, when that share of the run is `done`."""
    return min((step + 1) / WARM_UP, 1, (1 - done) / DECAY)


@dataclass(frozen=True)
class Schedule:
    recipe: Recipe
    steps: int | None
    validate_every: int
    deadline: float  # in the seconds of `Progress`

    @classmethod
    def from_recipe(cls, recipe: Recipe, scans: int, progress: Progress, max_time: float | None) -> Schedule:
        epoch = ceil(scans * recipe.patches_per_volume / recipe.batch)
        steps = recipe.steps or (recipe.epochs and recipe.epochs * epoch)
        allowed = max_time or (inf if steps else DEFAULT_SECONDS)
        return cls(recipe, steps, recipe.validate_every or epoch, progress.seconds + allowed)

    def validation_seconds(self, progress: Progress) -> float:
        """The time that a validation may take, asked as the run starts or resumes."""
        return VALIDATION_SHARE * (self.deadline - progress.seconds)

    def leaving(self, seconds: float, progress: Progress) -> Schedule:
        """End the steps early enough for a last validation of this length, but take at least one."""
        deadline = self.deadline - (seconds if seconds > NEGLIGIBLE else 0)
        return replace(self, deadline=max(deadline, nextafter(progress.seconds, inf)))

    def done(self, progress: Progress) -> float:
        return min(progress.step / self.steps if self.steps else progress.seconds / self.deadline, 1)

    def running(self, progress: Progress) -> bool:
        return self.done(progress) < 1 and progress.seconds < self.deadline

    def rate(self, progress: Progress) -> float:
        if self.recipe.schedule == "linear":
            return self.recipe.rate * linear_share(progress.step, self.done(progress))
        # Replayed from the log, so that a resumed run needs no state of its own.
        rate, best, waited = self.recipe.rate, inf, 0
        for row in progress.log[1:]:
            if row["step"] % self.validate_every == 0:
                best, waited = (row["val_loss"], 0) if row["val_loss"] < best else (best, waited + 1)
                if waited > PATIENCE:
                    rate, waited = rate * CUT, 0
        return rate
