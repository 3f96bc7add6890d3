"""Builds the table that moves a portrait. See assets/portrait/README.md."""
