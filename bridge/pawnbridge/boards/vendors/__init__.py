"""Commercial boards: one module each, free of I/O."""
