"""The terminal side of setup, calibrate and doctor."""
