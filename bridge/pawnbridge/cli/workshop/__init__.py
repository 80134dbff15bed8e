"""The terminal side of flash, setup, calibrate and doctor."""
