"""From facts and a goal to commands; applying them, and undoing them."""
