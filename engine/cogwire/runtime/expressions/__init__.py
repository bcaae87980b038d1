"""The compiler and the built-in functions of parameter expressions."""
