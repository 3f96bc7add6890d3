"""Trains the lip-sync model. assets/lipsync/README.md has the commands."""
