"""Synthetic seven-segment digits, and IDX files of them."""

import gzip
import struct

import numpy as np

DIGIT_SEGMENTS = ["abcdef", "bc", "abged", "abgcd", "fgbc", "afgcd", "afgecd", "abc", "abcdefg", "abfgcd"]
SEGMENT_ENDS = {"a": "0001", "b": "0111", "c": "1121", "d": "2021", "e": "1020", "f": "0010", "g": "1011"}


def generate_digits(count, seed=0):
    """Return 28 × 28 images with random size, slant and jitter, and their labels."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 10
    grid, images = np.indices((28, 28)).reshape(2, -1, 1), []
    for label in labels:
        joints = np.moveaxis(np.indices((3, 2)), 0, -1) * random.uniform(7, 9, 2) + random.normal(
            0, 0.6, (3, 2, 2)
        )
        joints[..., 1] += random.uniform(-0.25, 0.25) * (joints[..., 0] - 8)
        ends = [
            joints[tuple(np.array([*SEGMENT_ENDS[s]], int).reshape(2, 2).T)] + (5, 9)
            for s in DIGIT_SEGMENTS[label]
        ]
        points = np.concatenate([np.linspace(*pair, 10) for pair in ends]).T[:, None]
        images.append(255 * np.exp(-((grid - points) ** 2).sum(0).min(1) / 1.5))
    return np.array(images, np.uint8).reshape(-1, 28, 28), labels.astype(np.uint8)


def encode_idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write_idx(directory, images, labels, part="train", is_gzipped=False):
    """Write the images and the labels, and return the path of the images."""
    for array, name in ((labels, f"{part}-labels-idx1-ubyte"), (images, f"{part}-images-idx3-ubyte")):
        path = directory / (name + ".gz" * is_gzipped)
        path.write_bytes(gzip.compress(encode_idx(array)) if is_gzipped else encode_idx(array))
    return path


def flip_pixels(image, seed):
    """Return a binary `image` with a tenth of its pixels inverted."""
    noisy = image.copy().ravel()
    indices = np.random.default_rng(seed).permutation(noisy.size)[: round(noisy.size / 10)]
    noisy[indices] = 1 - noisy[indices]
    return noisy.reshape(image.shape)
