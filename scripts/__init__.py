"""Maintainers' scripts. Run them as `python -m scripts.NAME`."""
