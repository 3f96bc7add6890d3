"""A business's background, logo and name, on any rig. See docs/branding.md."""
