"""The discrete-event scheduler."""
