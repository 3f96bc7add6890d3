"""The web app of `avatar serve`."""
