"""The editor: canvas, panels, live views, and the client of the worker process."""
