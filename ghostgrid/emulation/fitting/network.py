"""Training scikit-learn's network on the principal components."""

import dataclasses
import warnings
from typing import Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPRegressor

from ghostgrid.arguments import Floats
from ghostgrid.emulation.fitting.components import principal_components
from ghostgrid.emulation.fitting.polynomial import fit_polynomial
from ghostgrid.emulation.fitting.soap import Soap
from ghostgrid.emulation.progress import Progress
from ghostgrid.emulation.regressors import Network
from ghostgrid.errors import GhostgridError

_BATCH = 256
_ROUND = 100  # steps between reports of progress
_MAX_STEPS = 300_000
# Width and depth, for fewer than so many points. With the unit that carries the bias, these widths fill
# the processor's vectors.
_SHAPES = {1000: (63, 2), 3000: (63, 3), 24_000: (63, 4), 100_000: (95, 4), np.inf: (95, 6)}


@dataclasses.dataclass(frozen=True)
class Plan:
    """The size of a network and of its training."""

    width: int
    depth: int
    steps: int
    decay: float

    @classmethod
    def for_points(cls, points: int) -> Self:
        """More points earn a larger network and more steps, but the time grows slower than they do."""
        width, depth = next(shape for limit, shape in _SHAPES.items() if points < limit)
        return cls(width, depth, min(round(8 * points**0.78), _MAX_STEPS), min(0.3, 150 / points))

    @property
    def pilot(self) -> Self:
        """A short run, which shows whether the whole is worth its time."""
        return dataclasses.replace(self, steps=min(max(self.steps // 6, 500), 5000))

    @property
    def rate(self) -> float:
        return min(0.02, 0.8 / self.depth / self.steps ** (1 / 3))


def fit_network(inputs: Floats, targets: Floats, plan: Plan, seed: int, progress: Progress) -> Network:
    missing = np.isnan(targets)
    if missing.any():
        targets = np.where(missing, fit_polynomial(inputs, targets, 2)(inputs), targets)
    basis, mean = principal_components(targets)
    scores = (targets - mean) @ basis.T
    # One scale for all components keeps the loss equal to the squared error of the targets.
    scale = float(scores[:, 0].std()) / 2 or 1.0
    scores, features = (scores / scale).astype(np.float32), inputs.astype(np.float32)

    learner = MLPRegressor(
        hidden_layer_sizes=(plan.width,) * plan.depth,
        activation="tanh",
        alpha=0.0,
        batch_size=_BATCH,
        shuffle=False,
        n_iter_no_change=plan.steps,
        random_state=seed,
    )
    random = np.random.default_rng(seed)
    rows = random.integers(len(inputs), size=_BATCH)
    _learn(learner, features[rows], scores[rows])
    # The first step made an Adam. scikit-learn has no public way to choose another rule.
    rounds = -(-plan.steps // _ROUND)
    learner._optimizer = soap = Soap(learner.coefs_, plan.rate, rounds * _ROUND, plan.decay)
    for done in range(rounds):
        progress(f"training a {plan.depth} x {plan.width} network", done / rounds)
        rows = random.integers(len(inputs), size=_ROUND * _BATCH)
        _learn(learner, features[rows], scores[rows])
        if not soap.taken:
            raise GhostgridError(
                f"scikit-learn {sklearn.__version__} ignores the network's update rule. "
                'Install an earlier one ("scikit-learn<1.11"), or train with method="gp".'
            )
        if missing.any():
            # A missing value that equals the prediction pulls on nothing.
            targets = np.where(missing, _plain(learner, scale, basis, mean)(inputs), targets)
            scores = ((targets - mean) @ basis.T / scale).astype(np.float32)
    return _plain(learner, scale, basis, mean)


def _learn(learner: MLPRegressor, features: ArrayLike, scores: Floats) -> None:
    with warnings.catch_warnings():
        # scikit-learn turns Ctrl-C into a warning and carries on.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            learner.partial_fit(features, scores[:, 0] if scores.shape[1] == 1 else scores)
        except UserWarning as warning:
            raise warning.__context__ or warning from None


def _plain(learner: MLPRegressor, scale: float, basis: Floats, mean: Floats) -> Network:
    first, *hidden, last = (np.vstack(pair) for pair in zip(learner.intercepts_, learner.coefs_, strict=True))
    return Network(last * scale, basis, mean, first, np.array(hidden))
