"""Transcript deltas and decisions, reconciled into one reaction per direction."""
