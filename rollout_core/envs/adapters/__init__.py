"""Environments from other packages, behind our protocol."""
