"""Trained functions from scaled parameters to warped outputs, as plain arrays."""

from collections.abc import Mapping

from ghostgrid.emulation.regressors.base import Regressor
from ghostgrid.emulation.regressors.network import Network
from ghostgrid.emulation.regressors.polynomial import Polynomial
from ghostgrid.emulation.regressors.process import Process

KINDS: Mapping[str, type[Regressor]] = {cls.kind: cls for cls in (Polynomial, Network, Process)}

__all__ = ["KINDS", "Network", "Polynomial", "Process", "Regressor"]
