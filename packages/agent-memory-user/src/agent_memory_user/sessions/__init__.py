"""Sessions: the turns of each conversation, and how much of them a model may be shown."""
