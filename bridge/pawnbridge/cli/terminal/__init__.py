"""Play in a terminal: the live view, plain lines, JSON, and what the player types."""
