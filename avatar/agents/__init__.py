"""Voice agents that the face can speak for."""
