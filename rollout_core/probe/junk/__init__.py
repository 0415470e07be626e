"""Policies that try to win without doing the task, and what they learn on other seeds to do so."""
