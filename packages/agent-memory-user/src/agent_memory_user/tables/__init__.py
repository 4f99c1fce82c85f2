"""The tables, and the SQL that reads and writes them. Nothing here reads a language."""
