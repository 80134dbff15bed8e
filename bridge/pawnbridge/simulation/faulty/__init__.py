"""Circuits whose every solder joint can be opened or bridged, for trying `calibrate` and `doctor`.

They are slower than the plain circuits, and their sensors have a real part's spread and noise.
"""
