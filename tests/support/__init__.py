"""Functions and classes that the tests share."""
