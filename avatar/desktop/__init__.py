"""The window: the face, captions, keys and an overlay."""
