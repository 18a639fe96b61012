"""Dated tables, and queries on them. What is newer than a table is unknown, not broken."""
