"""What a plugin is, and how plugins are found, checked and called."""
