"""Each kind of observable as an integral, in its own units."""
