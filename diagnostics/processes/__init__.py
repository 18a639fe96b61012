"""Child processes that may crash, hang or flood, and must never outlive their use."""
