"""Node rules and compiled kernels. Nothing here knows any astrophysics."""
