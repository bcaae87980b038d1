"""Array-backed implications from image patches to labels."""
