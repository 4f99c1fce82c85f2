"""Channels whose value is spread over several checkpoints."""
