"""Probes look at the live machine and fill in `Facts`. They judge nothing."""
