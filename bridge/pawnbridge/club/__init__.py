"""A club night: many boards on one Bridge, their round as live PGN, and the LiveChess API."""
