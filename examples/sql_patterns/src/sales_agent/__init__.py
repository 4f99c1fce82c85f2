"""An agent that answers questions about sales in Chinese, from a SQLite database."""
