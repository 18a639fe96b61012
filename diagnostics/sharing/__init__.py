"""Keeping reports, and turning them into something to show."""
