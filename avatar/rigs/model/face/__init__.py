"""Maps a pose to whatever a model has for a face."""
