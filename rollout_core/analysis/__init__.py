"""The only source of numbers for the pages, the command line and the report."""
