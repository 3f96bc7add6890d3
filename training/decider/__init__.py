"""Trains the adapter and head in assets/decider/."""
