"""Reading files and checking columns."""
