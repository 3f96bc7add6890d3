"""Speakers and microphones, and the sources that run on their clock."""
