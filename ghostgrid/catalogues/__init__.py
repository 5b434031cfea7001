"""Galaxies one by one: mocks from halos, fluxes for a simulation, their counts, and refits to them."""
