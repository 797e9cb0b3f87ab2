"""An intent classifier that knows when a message is out of scope."""
