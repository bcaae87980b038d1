"""The docks that contain views."""
