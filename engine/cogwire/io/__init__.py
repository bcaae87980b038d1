"""Files, archives and streams."""
