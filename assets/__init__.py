"""Data that ships with the package: vocabulary, characters, weights and the demo."""
