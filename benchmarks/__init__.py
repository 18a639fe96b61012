"""Scripts that measure rigcheck itself. Run them as `python -m benchmarks.NAME`."""
