"""The ways to a friend: TCP ports and MQTT relays, shared by all the games of one Bridge."""
