"""Principal components of the targets."""

import numpy as np
from sklearn.decomposition import PCA

from ghostgrid.arguments import Floats

MAX_COMPONENTS = 128
SAMPLE_ROWS = 4096  # enough to find them
_NEGLIGIBLE = 3e-6  # the root-mean-square error that dropped components may add to the worst target


def principal_components(targets: Floats) -> tuple[Floats, Floats]:
    """An orthonormal (components, targets) basis, and the mean. No target may be missing."""
    sample = targets[:SAMPLE_ROWS]
    if not np.ptp(sample, axis=0).any():
        return np.eye(1, targets.shape[1]), sample[0]
    solver = "full" if min(sample.shape) <= 4 * MAX_COMPONENTS else "randomized"
    pca = PCA(min(MAX_COMPONENTS, *sample.shape), svd_solver=solver, random_state=0).fit(sample)
    variances = pca.explained_variance_[:, None] * pca.components_**2
    from_here_on = variances[::-1].cumsum(axis=0)[::-1].max(axis=1)
    return pca.components_[: max(1, np.count_nonzero(from_here_on > _NEGLIGIBLE**2))], pca.mean_
