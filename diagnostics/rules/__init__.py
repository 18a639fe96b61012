"""Rules are pure functions from `Facts` to findings. A rule that lacks its facts says nothing."""
