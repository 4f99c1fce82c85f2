"""The items: their rows, their owners, their search and their expiry."""
