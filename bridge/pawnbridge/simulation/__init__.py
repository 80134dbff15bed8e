"""The real firmware on a simulated circuit, and hands to move its pieces."""
