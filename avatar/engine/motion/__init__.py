"""Reactions, speech and idle life, mixed into a pose."""
