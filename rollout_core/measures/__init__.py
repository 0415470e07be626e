"""Numbers worked out from each episode's text and tokens."""
