"""One run from start to stored report, for the terminal and the dashboard alike."""
