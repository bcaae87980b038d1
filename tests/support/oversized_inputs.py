"""Inputs past a limit, each with a fragment of its error. As a program, runs them under resource limits."""

import gzip
import json
import os
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from cogwire.errors import InputError
from cogwire.factors import (
    Scene,
    SemanticMemory,
    WorkingMemory,
    denoise,
    imagine,
    parse_bif,
    parse_chain,
    parse_constraints,
    parse_network,
)
from cogwire.runtime import BlockFailure
from tests.support.block_harness import format_circuit
from tests.support.circuits import run_circuit


def repeat_text(text, count, separator="\n"):
    return separator.join(text.format(n=n, next=n + 1) for n in range(count))


def parse_wide_network(parents, rows):
    heading = f"x | {repeat_text('p{n}', parents, ', ')}: a, b\n"
    row = f"{repeat_text('*', parents, ', ')}: 0.5, 0.5\n"
    parse_network(repeat_text("p{n}: a 0.5, b 0.5", parents) + "\n" + heading + row * rows)


def run_rules(text):
    memory = WorkingMemory(text)
    memory.cycle()
    memory.get_facts()


def read_input(block_type, content, name="input", **settings):
    (path := Path(name)).write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        run_circuit(
            format_circuit(block_type, {"path": name} | settings if "address" not in settings else settings),
            Path.cwd(),
        )
    finally:
        path.unlink()


def create_png_header(side):
    """Return a PNG without pixel data, which the reader must not request."""
    chunks = b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0), b"IDAT", b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks
    )


def create_midi(events):
    track = b"\0\xc0\1" + events
    return b"MThd" + struct.pack(">I3H", 6, 0, 1, 96) + b"MTrk" + len(track).to_bytes(4) + track


def create_idx_header(*shape, type_code=8):
    return bytes([0, 0, type_code, 3]) + struct.pack(">3I", *shape)


def read_image_directory(count):
    Path("many").mkdir()
    Image.new("L", (1, 1)).save(first := Path("many", "0.png"))
    for number in range(1, count):
        first.with_stem(str(number)).write_bytes(first.read_bytes())
    run_circuit(format_circuit("image_in", {"path": "many", "size": 1024}), Path.cwd())


def read_long_reply(size):
    Path("talk.py").write_text(f"input()\nfor _ in range({size} >> 16): print('a' * (1 << 16))\ninput()")
    run_circuit(
        format_circuit(
            "wrapper", {"command": "python talk.py", "reply": "paragraph"}, {0: {"a": 1}}, directory=Path()
        ),
        Path.cwd(),
    )


def create_simultaneous_events():
    """Return a log of a few lines with many ids, all at one time."""
    ids = repeat_text('"@{n}":1', 340_000, ",")
    return "".join('{"t": 0, ' + ids.replace("@", letter) + "}\n" for letter in "abcd")


CLIQUE_RULE = "e(A, B), e(A, C), e(A, D), e(B, C), e(B, D), e(C, D) -> k(A)"
LARGE_PREDICATE = "type n: 1..2800\nclosed p(n, n)\n"
OVERSIZED_INPUTS = {
    "network": ("33,554,432 cells", lambda: parse_wide_network(26, 1)),
    "wildcards": ("134,217,728 cells", lambda: parse_wide_network(20, 99)),
    "no network": ("unknown keyword", lambda: parse_bif("x " * 10_000_000)),
    "endless property": ("not closed", lambda: parse_bif("network {" + "property a " * 100_000)),
    "predicate": ("8,388,608 cells", lambda: run_rules(repeat_text("e(a{n}, a{next})", 3000))),
    "arguments": ("arguments, over 8", lambda: run_rules(f"p({repeat_text('a', 9, ', ')})")),
    "types": ("values exceed 1,000,000", lambda: run_rules(repeat_text("type t{n}: 1..99999", 500))),
    "predicates": (
        "67,108,864 cells in total",
        lambda: run_rules(LARGE_PREDICATE + repeat_text("closed p{n}(n, n)", 100)),
    ),
    "messages": (
        "in total",
        lambda: run_rules(LARGE_PREDICATE + "open q(n, n)\n" + repeat_text("p(X, Y) -> q(X, Y)", 100)),
    ),
    "facts": ("facts exceed 2,000,000", lambda: run_rules(LARGE_PREDICATE + "p(1..2800, 1..2800)")),
    "derived facts": (
        "facts exceed 2,000,000",
        lambda: run_rules("type n: 1..1500\nclosed a(n)\na(1..1500)\na(X), a(Y) -> b(X, Y)"),
    ),
    "parts": ("200 parts", lambda: run_rules(repeat_text("p{n}", 5000, ", ") + " -> q")),
    "variables": ("32 variables", lambda: run_rules(repeat_text("e(X{n}, X{next})", 60, ", ") + " -> q")),
    "join": (
        "line 1001: a product of",
        lambda: run_rules(repeat_text("e(a{n}, a{next})", 1000) + "\n" + CLIQUE_RULE),
    ),
    "values": (
        "values, over 1,000,000",
        lambda: parse_constraints(repeat_text("v{n}", 5000, ", ") + ": 1..99999"),
    ),
    "constraints": (
        "constraints, over 100,000",
        lambda: parse_constraints("{0}: a, b\ndifferent {0}".format(repeat_text("v{n}", 2000, ", "))),
    ),
    "constraint cells": ("8,388,608 cells", lambda: parse_constraints("a, b, c: 1..9999\na + b = c")),
    "operations": (
        "operations",
        lambda: parse_constraints(f"x, y: 1..2800\n(x, y) in ({repeat_text('({n}, {n})', 3000, ', ')})"),
    ),
    "concepts": ("16,777,216", lambda: SemanticMemory(repeat_text("c{n} = f{n}", 5000)).network()),
    "quantity": ("another unit", lambda: SemanticMemory("a = weight: 0..1e200")),
    "states": ("1 to 4,000", lambda: parse_chain(repeat_text("s{n} -> s0 1", 4001))),
    "observations": (
        "16,000,000",
        lambda: parse_chain(repeat_text("s{n} -> s0 1\ns{n} shows a{n} 0.5, b{n} 0.5", 3000)),
    ),
    "field": ("8,388,608", lambda: denoise(np.zeros((1000, 1000)), levels=256)),
    "objects": ("200 objects", lambda: imagine(Scene(), repeat_text("add a{n} 0..1 0..1", 201))),
    "union cells": (
        "cells, over 500,000",
        lambda: imagine(Scene(), repeat_text("add a {n}..{n}.5 {n}..{n}.5 {n}..{n}.5", 300)),
    ),
    "record": ("1,048,576 characters", lambda: read_input("file_in", "a" * 1_100_000)),
    "prose": ("1,048,576 characters", lambda: read_input("text_in", "a " * 600_000)),
    "stream": (
        "1,048,576 characters",
        lambda: read_input("stream_in", "a" * 1_100_000, source="pipe", address="input"),
    ),
    "row": ("67,108,864 characters", lambda: read_input("table_in", b"a" * (1 << 26))),
    "array of rows": (
        "67,108,864 characters",
        lambda: read_input("table_in", b"[\n" + (b" " * (1 << 20) + b"\n") * 65),
    ),
    "columns": ("100,000 columns", lambda: read_input("table_in", "a," * 5_000_000)),
    "keys": ("100,000 columns", lambda: read_input("table_in", json.dumps({"a": [1] * 100_001, "b": 1}))),
    "shuffle": (
        "20,000,000 cells",
        lambda: read_input(
            "table_in", repeat_text("h{n}", 2000, ";") + "\n" + "a;b\n" * 10_001, shuffle=True, header="yes"
        ),
    ),
    "nested name": (
        "1,000 characters",
        lambda: read_input("table_in", json.dumps({"k" * 100_000: [1] * 50_000})),
    ),
    "events": ("1,000,000 events", lambda: read_input("log_in", create_simultaneous_events())),
    "elements": ("100,000 elements", lambda: read_input("xml_in", "<r><a>" + "<b/>" * 100_001)),
    "depth": ("200 deep", lambda: read_input("xml_in", "<a>" * 100_000)),
    "tags": (
        "1,000 characters",
        lambda: read_input("xml_in", "<r><a><{0}><b/></{0}></a></r>".format("t" * 5000)),
    ),
    "pixels": (
        "1,073,741,824 bytes",
        lambda: read_input("mnist_in", create_idx_header(200_000, 28, 28, type_code=0x0E)),
    ),
    "images": ("2,097,152 images", lambda: read_input("mnist_in", create_idx_header(3_000_000, 1, 1))),
    "packed rows": (
        "20,000,000 lines",
        lambda: read_input("mnist_in", gzip.compress(b"\n" * (1 << 20)) * 5000),
    ),
    "side": (
        "4,096 pixels a side",
        lambda: read_input("image_in", create_png_header(5000), "a.png", path="."),
    ),
    "image": (
        "too many pixels",
        lambda: read_input("image_in", create_png_header(10_000), "a.png", path=".", size=8),
    ),
    "directory": ("1,073,741,824 pixels", lambda: read_image_directory(1025)),
    "midi": ("over 32 MiB", lambda: read_input("midi_in", create_midi(b"\1\1" * (1 << 24)))),
    "midi number": ("over 10 bytes", lambda: read_input("midi_in", create_midi(b"\xff" * 1_000_000))),
    "reply": ("over 16 MiB", lambda: read_long_reply(17 << 20)),
}

if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
    os.chdir(sys.argv[1])
    for name, (_, load_input) in OVERSIZED_INPUTS.items():
        try:
            message = load_input() or "it was accepted"
        except (InputError, BlockFailure) as error:
            message = str(error)
        print(json.dumps([name, message]), flush=True)
