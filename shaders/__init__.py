"""GLSL for the 3D rig."""
