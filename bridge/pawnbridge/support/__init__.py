"""Plumbing that knows nothing of chess."""
