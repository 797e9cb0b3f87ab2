"""The HTTP API of a Rasa NLU server. docs/rasa.md describes it."""
