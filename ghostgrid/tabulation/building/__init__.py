"""`tabulate`: a checked request becomes a job, whose chunks run here or on a cluster."""
