"""Selection and execution of operations."""
