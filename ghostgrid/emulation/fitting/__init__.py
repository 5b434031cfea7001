"""Training. Inputs are (n, d) and of order one; targets are (n, targets), with NaN where missing."""
