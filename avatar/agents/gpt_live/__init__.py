"""OpenAI's GPT-Live as an agent. `avatar.live` has its public names."""
