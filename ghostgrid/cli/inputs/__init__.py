"""What users type: the names of sources and observables, numbers and ranges."""
