"""The ways of writing a chat, each read once for every format that uses it."""
