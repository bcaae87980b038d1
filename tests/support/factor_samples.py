"""Sample texts in the factor-graph notations."""

BIF_TEXT = """\
network garden { }
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable wet {
  type discrete [ 3 ] { <5, 5-12, >=12/day };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( wet | rain ) {
  (yes) 0.0, 0.4, 0.6;
  (no) 0.7, 0.2, 0.1;
}
"""
NETWORK_TEXT = """\
rain: yes 0.2, no 0.8   # a comment
wet | rain, hose: yes, no
    no, 0: 0.1, 0.9
    *, *: 0.9 0.1
hose: 0 0.5, 1 0.5
"""
HMM_TEXT = """
rain -> rain 0.7, dry 0.3
dry -> rain 0.3, dry 0.7
rain shows yes 0.9, no 0.1
dry shows yes 0.2, no 0.8
"""
CONCEPT_TEXT = """
dog = legs four: 0.9, alive: 0.9, weight: 0..20..40
table = legs four: 0.9, weight: 0..40..80
human = alive: 0.9
"""
WEATHER_DECLARATIONS = """
type answer: yes, no
open rain(distribution answer)
open wet(distribution answer)
"""
WEATHER_CONDITIONAL = "~rain(R), ~wet(W) with R W: yes yes 0.9, yes no 0.1, no yes 0.2, no no 0.8"
