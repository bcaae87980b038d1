"""Side-by-side measurements. Each public module has a `measure()` that yields `Row`s."""
