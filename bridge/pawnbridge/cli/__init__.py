"""Command line, terminal view and web page: they show events and send commands."""
