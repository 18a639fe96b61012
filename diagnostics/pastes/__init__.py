"""One reader per kind of text. Like probes, they fill in `Facts` and judge nothing."""
