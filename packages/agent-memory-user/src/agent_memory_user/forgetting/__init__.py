"""Taking text back: the one way in, what a model may see, and secrets."""
