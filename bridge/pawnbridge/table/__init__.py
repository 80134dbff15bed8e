"""A table holds one board, and one game at a time: readings and commands in, moves and lights out."""
