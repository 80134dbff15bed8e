"""A playing command as lines in and lines out. It runs in the command's own process, or in the daemon."""
