"""Draws a posed model off screen."""
