"""Emulators: training, prediction, error bars and validation.

Only `fitting` imports scikit-learn and SciPy. A trained emulator is plain arrays and predicts with NumPy.
"""
