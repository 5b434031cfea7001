"""A fit as a sequence of turns: find the modes, converge hot, cool, and draw.

With an emulator, the warm-up retrains it wherever the walkers find it wanting, and each draw is a run of
emulated steps that exact values then accept or reject (Liu's surrogate transitions). So the draws follow the
exact posterior however good the emulator is. Heating ends before the first draw. After that the proposals and
the emulator change only when the chains have doubled in length, which is too seldom to bias them.
"""

import math
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.inference import diagnostics
from ghostgrid.inference.optimise import find_modes
from ghostgrid.inference.posterior import Posterior
from ghostgrid.inference.sampling.moves import Moves
from ghostgrid.inference.sampling.state import State
from ghostgrid.inference.sampling.surrogate import Surrogate

Random = np.random.Generator

_HOTTEST = 4.0
_REPEATS = 3  # rungs at each end of the ladder
_SNAPSHOTS = 8  # of the walkers on each rung, which make the next one's archive
_PROBES = 128  # exact values that judge the emulator on each rung
_AGREEMENT = {"hot": 0.4, "cold": 0.6}  # the share of emulated moves that exact values must accept
_MOST_TRAININGS, _MOST_RETRAININGS = 8, 2
_PILOT_STEPS, _PARTING_STEPS = 400, 8
_FIRST_ADAPTATION = 64  # draws
_STUCK = 1.0  # a chain whose mean log-likelihood the emulator puts this much too low has been waiting there
_MOST_STORED = 2**22  # values; beyond it every other draw is dropped


class Sampler:
    """Takes `state` one turn further at each call of `advance`.

    `posterior` is exact. If `stand_in` is given, it serves until an emulator has to be trained.
    """

    burn_in = 0.1

    def __init__(
        self,
        posterior: Posterior,
        state: State,
        *,
        emulate: bool,
        stand_in: Posterior | None,
        chains: int,
        starts: int,
        seed: int,
    ) -> None:
        self.posterior, self.state, self.prior = posterior, state, posterior.prior
        self._emulate, self._stand_in = emulate, stand_in
        self.report: Callable[[str], None] = lambda stage: None  # told what each turn is doing
        self._chains, self._starts, self._seed = chains, starts, seed
        self._d = d = len(posterior.names)
        self._walkers = max(min(64 * d, 1024), 256, chains)
        self._training_points = max(min(256 * d, 4096), 2048)
        # Neighbouring rungs overlap when their temperatures differ by about 1 / sqrt(d).
        between = math.ceil(math.log(_HOTTEST) / math.log(1 + 1.3 / math.sqrt(d)))
        ends = _REPEATS - 1 if d > 4 else 1
        self.ladder = [_HOTTEST] * ends + np.geomspace(_HOTTEST, 1, between + 1).tolist() + [1.0] * ends
        self._stride = min(3 + d // 2, 10)  # steps between snapshots
        self.warm_up_steps = len(self.ladder) * _SNAPSHOTS * self._stride * self._walkers  # at the least

    def advance(self) -> None:
        """Arrays in the state are replaced and never changed, so a shallow copy keeps a turn's start."""
        state = self.state
        random = np.random.default_rng([self._seed, state.turn])
        if not state.modes.size:
            state.points = self.around_modes(_SNAPSHOTS * self._walkers, _HOTTEST, random)
        elif state.moves is None:
            self._start(random)
        elif state.steps and len(state.draws) * state.steps >= state.adapt_at:
            self._adapt(random)
        elif state.steps:
            self._draw(random)
        elif state.rung < len(self.ladder):
            self._climb_down(random)
        else:
            self._start_chains(random)
        state.turn += 1

    def kept(self) -> Floats:
        """(chains, draws, d + 2), after burn-in."""
        draws = self.state.draws
        return draws[math.ceil(self.burn_in * len(draws)) :].swapaxes(0, 1)

    def exact(self, points: Floats) -> Floats:
        return self._exact_with_values(points)[0]

    def cheap(self, points: Floats) -> Floats:
        """The log-likelihood that the steps use."""
        if not self._emulate:
            return self.exact(points)
        self.state.emulated_calls += len(points)
        theta, surrogate = self.prior.from_normal(points), self.state.surrogate
        if surrogate is None and self._stand_in is not None:
            return self._stand_in.unchecked_log_likelihood(theta)
        values = None if surrogate is None else surrogate(theta[:, self.posterior.varied])
        return self.posterior.unchecked_log_likelihood(theta, values)

    def _exact_with_values(self, points: Floats) -> tuple[Floats, Floats]:
        theta = self.prior.from_normal(points)
        values = self.posterior.predict(theta)
        self.state.exact_calls += len(points)
        self.state.undefined += int(np.isnan(values[:, 0]).sum())
        return self.posterior.unchecked_log_likelihood(theta, values), values

    def around_modes(self, count: int, temperature: float, random: Random) -> Floats:
        """Draws from a Gaussian at each peak that could matter. Sets the state's modes."""
        self.report("searching for modes")
        peaks, cost, curvature = find_modes(self._stand_in or self.posterior, self._starts, random)
        order = cost.argsort()
        self.state.modes = peaks[order]
        # Equal shares: how much each mode holds is for the chains to find.
        order = order[cost[order] < cost.min() + 10 * temperature**1.5]
        identity, parts = np.eye(self._d), []
        for peak, rows in zip(order, np.array_split(np.arange(count), len(order)), strict=True):
            variances, axes = np.linalg.eigh((curvature[peak] - identity) / temperature + identity)
            parts.append(
                peaks[peak] + random.normal(size=(len(rows), self._d)) / np.sqrt(variances.clip(1)) @ axes.T
            )
        return random.permutation(np.vstack(parts))

    def _start(self, random: Random) -> None:
        state, archive = self.state, self.state.points
        if self._emulate and self._stand_in is None:
            self._train(archive[: self._training_points], random)
        state.points, state.moves = archive[: self._walkers], Moves.around(archive, 0.3, random)

    def _climb_down(self, random: Random) -> None:
        """Let the walkers settle on this rung, and then either retrain the emulator or cool them."""
        state, temperature = self.state, self.ladder[self.state.rung]
        moves, points, values = self._moves, state.points, self.cheap(state.points)
        snapshots, stride = [], self._stride
        if self._emulate and temperature == 1:
            stride *= 4  # steps are cheap, and a less correlated archive makes better proposals
        for _ in range(_SNAPSHOTS):
            self.report(f"warming up at temperature {temperature:.2g}")
            points, values, size = moves.run(self.cheap, points, values, stride, random, temperature)
            moves = Moves(moves.archive, moves.mixture, np.array(size))
            snapshots.append((points, values))
        archive, values = (np.concatenate(part) for part in zip(*snapshots, strict=True))
        fresh = random.permutation(archive)
        if self._needs_training(fresh[:_PROBES], temperature):
            fresh = fresh[: self._training_points]
            emulated = self.cheap(fresh)
            errors = (self._train(fresh, random) - emulated) / temperature
            # Walkers leave the places that only the old emulator liked; the cap keeps them varied.
            cap = np.median(errors[np.isfinite(errors)]) + 1
            state.points = fresh[_resampled(np.minimum(errors, cap), self._walkers, random)]
            state.retrainings += 1
        else:
            state.rung, state.retrainings = state.rung + 1, 0
            gain = 1 / self.ladder[min(state.rung, len(self.ladder) - 1)] - 1 / temperature
            last = slice(-self._walkers, None)
            weights = gain * values[last] if gain else np.where(np.isfinite(values[last]), 0.0, -np.inf)
            state.points = archive[last][_resampled(weights, self._walkers, random)]
        archive = archive[np.isfinite(values)]
        settled = self.ladder[: state.rung][-2:] == [1, 1] and not state.retrainings
        if settled:  # so the last archive still holds
            archive = np.vstack([archive, moves.archive[: len(archive)]])
        state.moves = Moves.around(archive, size, random)

    def _needs_training(self, probes: Floats, temperature: float) -> bool:
        state = self.state
        if not self._emulate or state.trainings >= _MOST_TRAININGS or state.retrainings >= _MOST_RETRAININGS:
            return False
        exact = self.exact(probes)
        defined = np.isfinite(exact)
        if not defined.any():
            return False
        errors = (exact[defined] - self.cheap(probes[defined])) / temperature
        agreement = np.exp(np.minimum(errors[:, None] - errors, 0))
        # Moves start from exact samples, to which these probes are reweighted.
        weights = np.exp(np.minimum(errors - np.median(errors), 3))
        accepted = np.average(agreement.mean(axis=0), weights=weights)
        self.report(f"exact values accept {accepted:.0%} of the emulator's moves")
        return bool(accepted < _AGREEMENT["hot" if temperature > 1 else "cold"])

    def _train(self, points: Floats, random: Random) -> Floats:
        """Train on these and the best of the earlier points. Returns their exact log-likelihoods."""
        state = self.state
        self.report(f"tabulating {len(points):,} parameter sets")
        exact, values = self._exact_with_values(points)
        points, values = points[np.isfinite(exact)], values[np.isfinite(exact)]
        if state.trainings:
            theta = self.prior.from_normal(state.known_points)
            earlier = self.posterior.unchecked_log_likelihood(theta, state.known_values)
            depth = exact.max() - np.median(exact)
            keep = np.flatnonzero(earlier > exact.max() - 4 * depth)
            points = np.vstack([points, state.known_points[keep]])
            values = np.vstack([values, state.known_values[keep]])
        order = random.permutation(len(points))
        state.known_points, state.known_values = points[order], values[order]
        state.surrogate = Surrogate.fit(
            self.posterior,
            self.prior.from_normal(state.known_points),
            state.known_values,
            int(random.integers(2**31)),
            lambda *_: self.report(f"training the emulator on {len(points):,} sets"),
        )
        state.trainings += 1
        return exact

    def _start_chains(self, random: Random) -> None:
        state = self.state
        points = random.permutation(state.points)
        exact = self.exact(points[: 2 * self._chains])
        chosen = np.isinf(exact).argsort(kind="stable")[: self._chains]
        points, exact = points[chosen], exact[chosen]
        values = self.cheap(points) if self._emulate else exact
        state.draws = np.column_stack([points, exact, values])[None]
        state.steps = self._steps_to_forget(points, values, random) if self._emulate else 2
        state.adapt_at = max(_FIRST_ADAPTATION * state.steps, 1024)

    def _adapt(self, random: Random) -> None:
        """Free chains that are stuck where the proposals seldom reach, or the emulator is too low."""
        state, moves, count = self.state, self._moves, _SNAPSHOTS * self._walkers
        recent = state.draws[len(state.draws) // 2 :]
        by_chain = np.maximum(recent[..., -2] - recent[..., -1], -10).mean(axis=0)
        recent = recent.reshape(-1, self._d + 2)
        recent = random.permutation(recent[np.isfinite(recent[:, -2])])[: 2 * count]
        points, errors = recent[:, :-2], recent[:, -2] - recent[:, -1]
        lacking = recent[:, -2] - 0.5 * np.square(points).sum(axis=1) - moves.mixture.locate(points)[0]
        favour = np.maximum(0.3 * (lacking - np.median(lacking)), errors - np.median(errors)).clip(0, 3)
        points = points[_resampled(favour, count, random)]
        if self._emulate:  # a few steps part the copies
            points = moves.run(self.cheap, points, self.cheap(points), _PARTING_STEPS, random)[0]
        if by_chain.max() - np.median(by_chain) > _STUCK and state.trainings < 2 * _MOST_TRAININGS:
            self._train(random.permutation(points)[: self._training_points], random)
            last = state.draws[-1].copy()
            last[:, -1] = self.cheap(last[:, :-2])
            state.draws = np.concatenate([state.draws[:-1], last[None]])
        archive = np.vstack([points, random.permutation(moves.archive)[:count]])
        state.moves = Moves.around(archive, float(moves.size), random)
        state.adapt_at = 2 * len(state.draws) * state.steps

    def _steps_to_forget(self, points: Floats, values: Floats, random: Random) -> int:
        """The longest autocorrelation time on the emulator. Exact values any more often would be wasted."""
        path, stride = [], 4
        for _ in range(min(_PILOT_STEPS, 40 * self._d) // stride):
            points, values, _ = self._moves.run(self.cheap, points, values, stride, random)
            path.append(points)
        sizes = diagnostics.effective_size(np.stack(path, axis=1))
        return math.ceil(1.5 * stride * len(path) * len(points) / sizes.min())

    def _draw(self, random: Random) -> None:
        state = self.state
        last, new = state.draws[-1], []
        for _ in range(self.draws_in_a_turn()):
            points, values, _ = self._moves.run(self.cheap, last[:, :-2], last[:, -1], state.steps, random)
            proposal = np.column_stack([points, self.exact(points) if self._emulate else values, values])
            if self._emulate:
                needed = last[:, -2] - last[:, -1] - random.standard_exponential(len(last))
                rejected = proposal[:, -2] - proposal[:, -1] <= needed
                proposal[rejected] = last[rejected]
                state.proposed += len(last)
                state.accepted += len(last) - int(rejected.sum())
            new.append(last := proposal)
        self.store(np.array(new))

    def draws_in_a_turn(self) -> int:
        return min(max(5, len(self.state.draws) // 10), 100)

    def store(self, draws: Floats) -> None:
        state = self.state
        state.draws = np.concatenate([state.draws, draws])
        if state.draws.size > _MOST_STORED and self._is_redundant():
            state.draws, state.steps = state.draws[::-2][::-1].copy(), 2 * state.steps

    def _is_redundant(self) -> bool:
        """Whether dropping every other draw would lose next to nothing."""
        points = self.kept()[..., :-2]
        return bool(diagnostics.effective_size(points).min() < points[..., 0].size / 8)

    @property
    def _moves(self) -> Moves:
        if self.state.moves is None:
            raise RuntimeError("The sampler has not started.")
        return self.state.moves


def _resampled(log_weights: Floats, count: int, random: Random) -> Ints:
    """Systematic resampling, which keeps as many different points as the weights allow."""
    cumulative = np.exp(log_weights - log_weights.max()).cumsum()
    return np.searchsorted(cumulative, (np.arange(count) + random.random()) / count * cumulative[-1], "right")
