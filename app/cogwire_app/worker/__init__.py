"""The child process that runs a circuit for the editor. It imports neither Qt nor the editor."""
