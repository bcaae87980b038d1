"""The built-in blocks: a package for each category, and in it a module for each block type."""
