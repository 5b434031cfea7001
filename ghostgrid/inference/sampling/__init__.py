"""The machinery behind `fit`: the sampler, its proposals, its emulator and its checkpoints."""
