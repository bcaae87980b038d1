"""Transparency, bit depth and the memory use of image inputs."""

import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.block_harness import Harness
from tests.support.circuits import run_circuit
from tests.support.sample_images import write_idx

MEDIA_DIRECTORY = Path(__file__).parents[2] / "cases" / "media"
Y, X = np.mgrid[-1:1:48j, -1:1:48j]
RADIUS = np.hypot(X, Y)
RING_MASK = (RADIUS > 0.3) & (RADIUS < 0.45)


def read_image(path):
    return np.array(Harness("image_in", file=path).get_events()[0][2])


def assert_shape(image, expected):
    assert image[expected].min() > 0.6 and image[~expected].max() < 0.05


def save_image(directory, *channels):
    Image.fromarray(np.dstack(channels).astype(np.uint8)).save(path := directory / "a.png")
    return path


@pytest.mark.parametrize("name", ["alpha_ring", "alpha_line", "alpha_erased"])
def test_image_in_treats_transparent_areas_as_background(name):
    pixels = np.asarray(Image.open(path := MEDIA_DIRECTORY / f"{name}.png"))
    assert_shape(read_image(path), (pixels[..., 0] == 0) & (pixels[..., 3] == 255))


OPAQUE_AREAS = {
    "margin": np.maximum(abs(X), abs(Y)) < 0.8,
    "erased corner": (X < 0.5) | (Y < 0.5),
    "erased center": RADIUS > 0.2,
}


@pytest.mark.parametrize("area", OPAQUE_AREAS)
@pytest.mark.parametrize(("background", "foreground"), [(255, 0), (0, 255), (200, 90), (60, 220)])
@pytest.mark.parametrize("hidden_level", [0, 255])
def test_image_in_ignores_hidden_and_background_color(tmp_path, area, background, foreground, hidden_level):
    gray = np.where(OPAQUE_AREAS[area], np.where(RING_MASK, foreground, background), hidden_level)
    assert_shape(read_image(save_image(tmp_path, gray, 255 * OPAQUE_AREAS[area])), RING_MASK)


@pytest.mark.parametrize(
    ("gray", "opaque"),
    [
        pytest.param(255 * ~RING_MASK, abs(X) + abs(Y) < 0.95, id="rotated page"),
        pytest.param(255 * ~RING_MASK, RADIUS < 0.45, id="outline with a white fill"),
        pytest.param(80 * (X > 0), RING_MASK, id="two stroke colors"),
        pytest.param(np.full(RING_MASK.shape, 255), RING_MASK, id="white stroke"),
    ],
)
def test_image_in_finds_shape_on_transparent_background(tmp_path, gray, opaque):
    assert_shape(read_image(save_image(tmp_path, gray, 255 * opaque)), RING_MASK)


@pytest.mark.parametrize("alpha", [np.zeros(RING_MASK.shape), 255 * (RADIUS > 0.2)])
def test_image_in_reads_blank_transparent_page_as_zeros(tmp_path, alpha):
    assert not read_image(save_image(tmp_path, np.full(RING_MASK.shape, 255), alpha)).any()


def test_low_range_16_bit_image_keeps_its_shape():
    path = MEDIA_DIRECTORY / "low_range_16bit.png"
    assert_shape(read_image(path), np.asarray(Image.open(path)) > 0)


def encode_deep_png(samples, color_type):
    header = struct.pack(">2I5B", samples.shape[1], samples.shape[0], 16, color_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


@pytest.mark.parametrize(
    ("color_type", "color_count", "alpha_count"), [(0, 1, 0), (2, 3, 0), (4, 1, 1), (6, 3, 1)]
)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 255), (100, 4095), (30_000, 30_100), (0, 65_535)])
def test_16_bit_image_of_any_range_keeps_its_shape(tmp_path, color_type, color_count, alpha_count, low, high):
    channels = [np.where(RING_MASK, high, low)] * color_count + [
        np.full(RING_MASK.shape, 65_535)
    ] * alpha_count
    (path := tmp_path / "a.png").write_bytes(encode_deep_png(np.dstack(channels), color_type))
    assert_shape(read_image(path), RING_MASK)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA"])
def test_image_in_reads_first_frame_of_animation(tmp_path, mode):
    first, second = (Image.fromarray(np.uint8(255) * mask).convert(mode) for mask in (RING_MASK, X > 0))
    first.save(path := tmp_path / "a.png", save_all=True, append_images=[second])
    assert_shape(read_image(path), RING_MASK)


@pytest.mark.parametrize("second_input", ["again = true", "file = 'a.png'"])
def test_done_message_does_not_copy_images(tmp_path, second_input):
    images = np.random.default_rng(0).integers(0, 256, (1000, 200, 200), np.uint8)
    path = write_idx(tmp_path, images, np.zeros(len(images), np.uint8))
    Image.fromarray(images[0]).save(tmp_path / "a.png")
    circuit = f"""
        links = ["first.done -> second.after"]
        blocks.first = {{type = "mnist_in", path = '{path}'}}
        blocks.second = {{type = "image_in", {second_input}}}
    """
    tracemalloc.start()
    try:
        run_circuit(circuit, tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * images.nbytes
    finally:
        tracemalloc.stop()
