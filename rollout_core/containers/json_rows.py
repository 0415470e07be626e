"""The old home of `Row`."""

from rollout_core.containers.container import Row as Row
