"""The HTTP API of a Rasa NLU server. docs/integrations.md describes it."""
