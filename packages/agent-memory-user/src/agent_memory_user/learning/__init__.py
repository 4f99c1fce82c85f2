"""Working out what a user's words teach: by rules, or by a chat model. Nothing here writes."""
