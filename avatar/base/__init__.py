"""What every layer may use: sound, picture and text formats, signals and threads."""
