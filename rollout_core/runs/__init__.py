"""Which files count, and each one's run, step and success rule."""
