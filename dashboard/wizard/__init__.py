"""The set-up wizard. Its answers live in the page's address, so that they survive a reload."""
