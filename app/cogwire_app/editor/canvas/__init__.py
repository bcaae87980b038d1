"""The canvas, which draws a circuit and turns mouse gestures into edits."""
