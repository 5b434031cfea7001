"""Halos drawn from a mass function, and a galaxy for each halo."""
