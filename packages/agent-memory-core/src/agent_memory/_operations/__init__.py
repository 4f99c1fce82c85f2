"""What is done across all plugins: erasing, exporting, sweeping, checking."""
