"""emcee's ensemble sampler, with the same checkpoints and convergence tests as our own."""

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.inference.sampling.sampler import Sampler


class Ensemble(Sampler):
    """Starts at the best modes and does not heat, so it suits posteriors that have only one."""

    burn_in = 0.3

    def advance(self) -> None:
        import emcee

        state = self.state
        random = np.random.default_rng([self._seed, state.turn])
        if not state.steps:
            walkers = max(self._chains, 4 * self._d)
            points = self.around_modes(4 * walkers, 1.0, random)
            values = self.exact(points)
            chosen = np.isinf(values).argsort(kind="stable")[:walkers]
            state.draws, state.steps = np.column_stack([points, values, values])[None, chosen], self._d
        else:
            points, values = state.draws[-1, :, :-2], state.draws[-1, :, -1]
            moves = [(emcee.moves.DEMove(), 0.9), (emcee.moves.DEMove(gamma0=1.0), 0.1)]
            sampler = emcee.EnsembleSampler(*points.shape, self._log_probability, moves=moves, vectorize=True)
            seeded = np.random.RandomState(random.integers(2**32)).get_state()
            start = emcee.State(points, log_prob=values + _log_prior(points), random_state=seeded, copy=True)
            sampler.run_mcmc(
                start, self.draws_in_a_turn(), thin_by=state.steps, skip_initial_state_check=True
            )
            points = sampler.get_chain()
            values = sampler.get_log_prob() - _log_prior(points)
            self.store(np.dstack([points, values, values]))
        state.turn += 1

    def _log_probability(self, points: Floats) -> Floats:
        return self.exact(points) + _log_prior(points)


def _log_prior(points: Floats) -> Floats:
    return -0.5 * np.square(points).sum(axis=-1)
