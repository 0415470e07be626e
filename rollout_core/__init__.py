"""Rollout Lens: right numbers, with error bars, from rollout dumps."""
