"""Poses the skeleton: posture, head, eyes, constraints and hair."""
