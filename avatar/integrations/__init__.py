"""Adapters that put a Face into other programs. Each imports its framework; this package none."""
