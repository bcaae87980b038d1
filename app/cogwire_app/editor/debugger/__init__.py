"""The editor's side of a run."""
