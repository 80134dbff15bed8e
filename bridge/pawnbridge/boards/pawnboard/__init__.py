"""The host's end of the link to a board that runs our firmware."""
