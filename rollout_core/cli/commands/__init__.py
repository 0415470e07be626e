"""One module per command; `main.COMMANDS` lists them."""
