"""Time to equal accuracy beside other packages: `python -m benchmarks.peers`."""
