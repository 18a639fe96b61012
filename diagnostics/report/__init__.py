"""The data model, its format version, and redaction."""
