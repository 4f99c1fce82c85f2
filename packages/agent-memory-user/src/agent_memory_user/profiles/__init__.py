"""Each user's profile and preferences."""
