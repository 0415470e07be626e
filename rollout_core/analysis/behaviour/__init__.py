"""What changed in how the model acts, and whether training rewards it. See docs/behaviour.md."""
