"""The Environments page."""
