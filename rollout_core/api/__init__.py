"""The functions that `rollout_core` offers."""
