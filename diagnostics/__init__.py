"""Everything that rigcheck knows and does, apart from the dashboard."""

__version__ = "0.1.0"
