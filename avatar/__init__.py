"""A living face for voice agents."""
