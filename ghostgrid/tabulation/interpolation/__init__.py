"""Compiled interpolation of arrays in memory. It knows nothing of stores or observables."""
