"""What the sound says: loudness, voice activity and lip shapes."""
