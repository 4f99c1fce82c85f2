"""What is known of a user, as text for a model or for people."""
