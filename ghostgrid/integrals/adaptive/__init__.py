"""Integrals that choose a method and refine their nodes until they meet the tolerance."""
