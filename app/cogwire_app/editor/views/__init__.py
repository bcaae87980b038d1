"""A widget for each kind of view and control that a block can declare."""
