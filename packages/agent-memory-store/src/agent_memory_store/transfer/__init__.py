"""Items on their way in and out."""
