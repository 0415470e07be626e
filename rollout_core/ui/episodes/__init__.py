"""The parts of the Episodes page."""
