"""Looking for faults in an environment before anything is trained on it."""
