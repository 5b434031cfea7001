"""The chain at quadrature nodes: batches of cases, with their halos, galaxies and tracers."""
