"""The SQL of each table, as functions of a transaction."""
