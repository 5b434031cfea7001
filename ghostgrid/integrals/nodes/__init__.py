"""The chain at quadrature nodes: batches of cases, their halos, their galaxies and those galaxies' tracers."""
