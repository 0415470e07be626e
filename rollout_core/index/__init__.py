"""Finding dumps, caching what they say, and querying it. All SQL lives here."""
