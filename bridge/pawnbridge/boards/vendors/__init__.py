"""Commercial boards: a driver for each, free of I/O, and what runs a driver over a link."""
