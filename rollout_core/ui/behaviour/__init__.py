"""The parts of the Behaviour page."""
