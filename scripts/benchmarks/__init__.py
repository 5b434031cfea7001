"""Speed, memory and accuracy against their targets: `python -m scripts.benchmarks [topic ...]`."""
