"""The metric logs that trainers write themselves: finding them, reading them, and giving each to its run."""
