"""The page: a small aiohttp server and static files, with no build step."""
