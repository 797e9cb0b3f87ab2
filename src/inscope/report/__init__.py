"""Results → HTML. Nothing is computed here."""
