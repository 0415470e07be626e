"""Saved probes: JSON Lines, with all that is needed to replay an episode on each line."""

VERSION_KEY = "rollout_lens_probe"
VERSION = 1
