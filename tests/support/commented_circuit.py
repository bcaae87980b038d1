"""A circuit file with comments, whose line numbers the tests rely on."""

COMMENTED_CIRCUIT = """\
# A circuit that somebody typed.
format = 1
title = 'Mine'
links = [
    "gen->scale",      # first
    # and then
    "scale -> show",
]

# Where it starts.
[blocks.gen]
type = "data_gen"   # random
count = 3           # enough

# Makes it larger.
[blocks.scale]
type = "transform"
value = "value * 2"

# The end.
[blocks.show]
type = "print"

# Places.
[layout]
gen = [0, 0]
scale = [260, 0]
"""
