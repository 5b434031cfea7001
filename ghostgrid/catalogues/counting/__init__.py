"""A catalogue counted like a model: its geometry, the axes of an observable, and the histogram."""
