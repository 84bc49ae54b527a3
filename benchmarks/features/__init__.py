"""Every feature timed at three sizes: `python -m benchmarks.features`."""
