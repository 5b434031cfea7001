"""Rank-normalised R-hat and effective sample size (Vehtari et al. 2021), of (chains, draws, d) arrays."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

from ghostgrid.arguments import Floats

FEWEST_DRAWS = 8


def r_hat(samples: Floats) -> Floats:
    """The larger of the values for the split chains' centres and for their spreads."""
    folded = np.abs(samples - np.median(samples, axis=(0, 1)))
    return np.maximum(*(_scale_reduction(_normal_scores(_split(x))) for x in (samples, folded)))


def effective_size(samples: Floats) -> Floats:
    """The bulk value, by Geyer's initial monotone sequence; at most the number of samples."""
    scores = _normal_scores(_split(samples))
    chains, draws, _ = scores.shape
    length = next_fast_len(2 * draws)
    power = np.abs(rfft(scores - scores.mean(axis=1, keepdims=True), length, axis=1)) ** 2
    covariance = irfft(power.mean(axis=0), length, axis=0)[:draws] / draws
    within, pooled = _variances(scores)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1.0
    pairs = correlation[: draws // 2 * 2].reshape(draws // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    return chains * draws / np.maximum(time, 1.0)


def _split(samples: Floats) -> Floats:
    half = samples.shape[1] // 2
    return np.concatenate([samples[:, :half], samples[:, -half:]])


def _normal_scores(samples: Floats) -> Floats:
    scores = np.empty(samples.shape)
    for column in range(samples.shape[2]):
        _, place, ties = np.unique(samples[..., column], return_inverse=True, return_counts=True)
        ranks = ties.cumsum() - (ties - 1) / 2
        scores[..., column] = ndtri((ranks - 3 / 8) / (place.size + 1 / 4))[place]
    return scores


def _variances(scores: Floats) -> tuple[Floats, Floats]:
    """Within chains, and pooled. Chains that never moved get a huge ratio instead of a division by zero."""
    draws, within = scores.shape[1], scores.var(axis=1, ddof=1).mean(axis=0)
    pooled = within * (draws - 1) / draws + scores.mean(axis=1).var(axis=0, ddof=1)
    return np.maximum(within, 1e-24), np.maximum(pooled, 1e-12)


def _scale_reduction(scores: Floats) -> Floats:
    within, pooled = _variances(scores)
    return np.sqrt(pooled / within)
