"""Why training stalls or collapses: signals as curves, and findings in words. See docs/health.md."""

from rollout_core.analysis.health.diagnosis import Diagnosis, diagnose, signal_episodes

__all__ = ["Diagnosis", "diagnose", "signal_episodes"]
