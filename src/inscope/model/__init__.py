"""A trained model: how it reads a message, decides, is edited and is saved. Needs no torch."""
