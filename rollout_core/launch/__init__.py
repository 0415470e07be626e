"""What the commands and the dashboard are both started with."""
