"""Observables as integrals over the chain: relations in NumPy feeding the kernels of `quadrature`."""
