"""Trains the lip-sync model. assets/lipsync/README.md has the commands."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it on import
