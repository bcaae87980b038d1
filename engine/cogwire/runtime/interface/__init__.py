"""The classes that a block author uses."""
