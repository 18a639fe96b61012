"""Workloads, the oracle that judges them, and the suites that measure them."""
