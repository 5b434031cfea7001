"""Likelihoods, samplers and predictive checks, on any source."""
