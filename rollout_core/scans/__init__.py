"""Giving each episode a value: from a search, a Python function, or a question to a model."""
