"""What runs in the user's interpreter: Python 3.7 or later, the standard library and one framework."""
