"""Long work that can be watched and stopped, and that belongs to the process rather than to a browser tab."""
