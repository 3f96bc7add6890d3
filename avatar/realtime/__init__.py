"""The core that every host drives: when sound is heard, and what each frame holds.

Nothing here does I/O, sleeps or reads the time of its own accord.
"""
