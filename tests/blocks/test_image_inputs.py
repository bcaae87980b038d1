"""Reading, sampling and downloading images."""

import gzip
import hashlib
import struct
import threading
import tracemalloc
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cogwire.errors import InputError
from cogwire.formats import mnist
from cogwire.formats.idx import read_idx
from cogwire.runtime import BlockFailure, Player
from tests.support.circuits import create_run, list_problems, run_cli
from tests.support.sample_images import encode_idx, generate_digits, write_idx

IMAGES, LABELS = generate_digits(40)
CIRCUIT_TEMPLATE = """
links = ["source -> images", "source.label -> labels"]
blocks.source.type = "{}"
blocks.images.type = "print"
blocks.labels.type = "print"
"""


def play_images(path, block_type="mnist_in", circuit=CIRCUIT_TEMPLATE, seed=0, notices=None, **settings):
    """Return the played images as bytes, and their labels."""
    settings = {f"source.{name}": value for name, value in {"path": path, **settings}.items()}
    run, records = create_run(
        circuit.format(block_type), None, settings, seed=seed, on_notice=lambda n: notices and notices(n.text)
    )
    with run:
        Player(run).play()
    images = [np.round(record.value * 255) for record in records if isinstance(record.value, np.ndarray)]
    return np.array(images, np.uint8), [
        record.id for record in records if record.block == "labels" and record.value
    ]


def assert_all_images(path, **settings):
    images, labels = play_images(path, shuffle=False, **settings)
    assert np.array_equal(images, IMAGES)
    assert labels == [str(label) for label in LABELS]


def get_failure_reason(path, block_type="mnist_in", **settings):
    with pytest.raises(BlockFailure) as caught:
        play_images(path, block_type, **settings)
    assert caught.value.is_file_error
    return caught.value.reason


@pytest.mark.parametrize("is_gzipped", [False, True])
def test_mnist_in_reads_idx_with_explicit_or_sibling_labels(tmp_path, is_gzipped):
    path = write_idx(tmp_path, IMAGES, LABELS, "t10k", is_gzipped)
    assert_all_images(path)
    assert_all_images(path.rename(tmp_path / "x"), labels=next(tmp_path.glob("*labels*")))


IDX_TYPES = {"u1": 0x08, "i1": 0x09, ">i2": 0x0B, ">i4": 0x0C, ">f4": 0x0D, ">f8": 0x0E}


def encode_typed_idx(values, dtype):
    header = bytes([0, 0, IDX_TYPES[dtype], np.ndim(values)]) + np.array(np.shape(values), ">u4").tobytes()
    return header + np.array(values, dtype).tobytes()


@pytest.mark.parametrize("dtype", IDX_TYPES)
def test_mnist_in_reads_every_idx_type(tmp_path, dtype):
    (tmp_path / "labels").write_bytes(encode_typed_idx([7, 12], dtype))
    for pixels, expected in (
        ([[[0, 100]], [[3, 1]]], [0, 100, 3, 1]),
        ([[[0, 1]], [[1, 0]]], [0, 255, 255, 0]),
    ):
        (tmp_path / "images").write_bytes(encode_typed_idx(pixels, dtype))
        images, labels = play_images(tmp_path / "images", shuffle=False)
        assert (images.shape, images.ravel().tolist(), labels) == ((2, 1, 2), expected, ["7", "12"])


@given(st.sampled_from(list(IDX_TYPES)), st.booleans(), st.data())
def test_corrupt_idx_is_read_or_rejected_with_its_path(tmp_path_factory, dtype, is_gzipped, data):
    content = encode_typed_idx(np.arange(8).reshape(2, 2, 2), dtype)
    content = gzip.compress(content, mtime=0) if is_gzipped else content
    offset = data.draw(st.integers(0, len(content) - 1))
    directory = tmp_path_factory.mktemp("idx")
    (directory / "images").write_bytes(
        content[:offset] + data.draw(st.binary(max_size=2)) + content[offset + 1 :]
    )
    (directory / "labels").write_bytes(encode_typed_idx([0, 1], dtype))
    try:
        dataset = read_idx(directory / "images", directory / "labels")
    except InputError as error:
        assert error.file and "; " in error.message
    else:
        assert dataset.pixels.dtype == np.uint8 and len(dataset.pixels) == len(dataset.labels)


def format_rows(separator=",", last=False, cell=str, label=str):
    cells = ([label(n), *map(cell, image.ravel())] for n, image in zip(LABELS, IMAGES, strict=True))
    return "".join(separator.join(row[1:] + row[:1] if last else row) + "\n" for row in cells)


CSV_VARIANTS = {
    "label first": format_rows().encode(),
    "label last, gzipped": gzip.compress(format_rows(last=True).encode()),
    "header": (",".join(["label", *(f"pixel{n}" for n in range(784))]) + "\n" + format_rows()).encode(),
    "numbered header": (",".join(map(str, range(785))) + "\n" + format_rows(last=True)).encode(),
    "data frame": (
        ",".join(["", "label", *(f"pixel{n}" for n in range(784))])
        + "".join(f"\n{number},{row}" for number, row in enumerate(format_rows().splitlines()))
    ).encode(),
    "fenced": f"```csv\n{format_rows(label='{:.0e}'.format)}```".encode(),
    "title": ("My digits\n\n" + format_rows()).encode(),
    "spreadsheet": ("sep=;\n" + format_rows(";") + ";;;\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs in UTF-16": format_rows("\t").encode("utf-16"),
    "spaces": format_rows(" ", last=True).encode(),
    "quoted": format_rows(cell='"{}"'.format, label='"{}"'.format).encode(),
    "fractions": format_rows(cell=lambda n: f"{n / 255:.4f}", label="{:.1f}".format).encode(),
    "decimal commas": format_rows(";", cell=lambda n: f"{n / 255:.4f}".replace(".", ",")).encode(),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_mnist_in_reads_csv_variants(tmp_path, variant):
    (path := tmp_path / "digits.csv").write_bytes(CSV_VARIANTS[variant])
    assert_all_images(path)


def test_mnist_in_sorts_numbered_pixel_columns(tmp_path):
    (path := tmp_path / "rows.csv").write_text("2x1,1x1,2x2,1x2,label\n3,1,4,2,7\n")
    assert play_images(path)[0].tolist() == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("07,1,2,3,0\n10,5,6,7,0\n", ["07", "10"]),
        ("0,1,2,3,7\r\n\r\n0,5,6,7,8\r\n", ["7", "8"]),
        ("0,1,2,3,4\n0,1,2,3,7\n0,1,2,3,4\n0,5,6,7,8\n", ["7", "8"]),
        ("7,1,2,3,0\n8,5,6,7,0\nTotal,6,8,10,0\n", ["7", "8"]),
    ],
    ids=["leading zero", "blank line", "repeated numeric header", "total row"],
)
def test_fast_pixel_parser_follows_table_layout(tmp_path, text, labels):
    (path := tmp_path / "rows.csv").write_text(text, newline="")
    images, actual_labels = play_images(path, shuffle=False)
    assert actual_labels == labels
    assert [image[image > 0].tolist() for image in images] == [[1, 2, 3], [5, 6, 7]]


def test_mnist_in_requires_label_column_when_ambiguous(tmp_path):
    (path := tmp_path / "rows.csv").write_text("1,2,3,4,5\n6,7,8,9,10\n")
    assert "label_column" in get_failure_reason(path)
    assert play_images(path, label_column="last", shuffle=False)[1] == ["5", "10"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "no images"),
        (b"a,0,0,0,0\nb,0,0,0\n", "line 2: the row has 3 pixels"),
        (b"a,0,0,0,0\n\nb,0,300,0,0\n", "line 3: pixel '300' is invalid"),
        (b"a,0,0,0,0\nb,0,nan,0,0\n", "line 2: pixel 'nan' is invalid"),
        (b"a,0,0,0,0,0,0\n", "square"),
        (gzip.compress(format_rows().encode())[:-40], "truncated"),
        (encode_idx(IMAGES)[:-1], "truncated"),
        (encode_idx(IMAGES)[:9], "truncated"),
        (gzip.compress(encode_idx(IMAGES))[:500], "truncated"),
        (encode_idx(IMAGES) + b"\0", "has more"),
        (encode_typed_idx([[[-1, 300]]], ">i2"), "range from -1 to 300"),
        (encode_typed_idx([[[np.nan]]], ">f4"), "range from nan"),
        (encode_typed_idx([[1]], "u1"), "2 dimensions"),
        (encode_idx(LABELS), "holds labels, not images"),
        (encode_idx(IMAGES), "no file of labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mnist_in_error_names_file_and_cause(tmp_path, content, expected):
    (path := tmp_path / "bad").write_bytes(content)
    reason = get_failure_reason(path)
    assert reason.startswith(str(path)) and expected in reason


def test_mnist_in_rejects_mismatched_label_count(tmp_path):
    reason = get_failure_reason(write_idx(tmp_path, IMAGES, LABELS[:30]))
    assert "train-labels-idx1-ubyte: it has 30 labels, but train-images-idx3-ubyte has 40 images" in reason


@pytest.mark.parametrize("shape", [(2**32 - 1, 28, 28), (1, 60_000, 60_000), (1_000_000, 28, 28)])
def test_oversized_idx_header_allocates_no_memory(tmp_path, shape):
    (path := tmp_path / "huge.gz").write_bytes(gzip.compress(struct.pack(">4I", 0x803, *shape) + bytes(99)))
    tracemalloc.start()
    try:
        assert "its header claims" in get_failure_reason(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_image_sampling_is_stratified_and_seeded(tmp_path):
    order = np.argsort(LABELS)
    path = write_idx(tmp_path, IMAGES[order], LABELS[order])
    first, same, other = (play_images(path, count=20, seed=seed) for seed in (1, 1, 2))
    assert Counter(first[1]) == dict.fromkeys("0123456789", 2)
    assert first[1] == same[1] != other[1] and first[1] != sorted(first[1])
    assert sorted(play_images(path, count=4, classes="7,2")[1]) == list("2277")
    assert [label < "5" for label in play_images(path, stages=2)[1]] == [True] * 20 + [False] * 20
    with pytest.raises(BlockFailure, match="unknown class 'ten'"):
        play_images(path, classes="ten")


def test_chained_input_excludes_shown_images_unless_again_is_set(tmp_path):
    path = write_idx(tmp_path, IMAGES, LABELS)
    circuit = CIRCUIT_TEMPLATE.replace('"]', '", "train -> images", "train.done -> source.after"]', 1)
    circuit += f"blocks.train = {{{{type = 'mnist_in', count = 10, path = '{path}'}}}}"
    unseen, again = (
        [image.tobytes() for image in play_images("" if a else path, circuit=circuit, again=a)[0]]
        for a in (False, True)
    )
    assert len(unseen) == len(set(unseen)) == 40
    assert sorted(again[:10]) == sorted(again[10:])


def save_image(directory, name, image, **options):
    (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def test_image_in_reads_directory_of_mixed_image_modes(tmp_path):
    image, exif = IMAGES[2], Image.Exif()
    exif[0x0112] = 6  # the EXIF orientation of a camera that was held sideways
    save_image(tmp_path, "light/a.png", image)
    save_image(tmp_path, "dark/a.PNG", Image.fromarray(255 - image).convert("RGB"))
    save_image(tmp_path, "clear/a.png", np.dstack([0 * image] * 3 + [image]))
    save_image(tmp_path, "deep/er/a.png", image.astype(np.uint16) * 257)
    save_image(tmp_path, "photo/a.jpg", np.rot90(image), quality=100, exif=exif)
    (tmp_path / "light/._a.png").write_bytes(b"junk")
    (tmp_path / "notes.txt").write_text("junk")
    images, labels = play_images(tmp_path, "image_in", shuffle=False)
    assert labels == ["clear", "dark", "deep", "light", "photo"]
    assert np.abs(images.astype(int) - image).max() <= 3


@pytest.mark.filterwarnings("error")
def test_image_in_reads_palettes_cmyk_color_keys_and_corrupt_exif(tmp_path):
    image = np.uint8(255) * (IMAGES[2] > 127)
    for mode in "1", "P", "LA":
        save_image(tmp_path, f"{mode}/a.png", Image.fromarray(image).convert(mode))
    save_image(tmp_path, "inks/a.jpg", Image.fromarray(image).convert("CMYK"), quality=100)
    save_image(tmp_path, "clear palette/a.png", Image.fromarray(image).convert("P"), transparency=0)
    save_image(tmp_path, "clear deep/a.png", image.astype(np.uint16), transparency=0)
    # Rotated, with a resolution that is text instead of a number.
    exif_data = struct.pack(
        ">2sHIH" + "HHI4s" * 2 + "I", b"MM", 42, 8, 2, 274, 3, 1, b"\0\6", 282, 2, 2, b"x", 0
    )
    save_image(tmp_path, "notes/a.jpg", np.rot90(image), quality=100, exif=b"Exif\0\0" + exif_data)
    images, _ = play_images(tmp_path, "image_in")
    assert len(images) == 7 and np.abs(images.astype(int) - image).max() <= 3


@pytest.mark.parametrize(("background", "foreground"), [(225, 40), (200, 130), (50, 230)])
@pytest.mark.parametrize("light", ["even", "slanting", "lamp"])
@pytest.mark.parametrize("width", [0.03, 0.6])
def test_image_in_removes_background(tmp_path, background, foreground, light, width):
    y, x = np.ogrid[-1:1:90j, -1:1:120j]
    ring = (np.hypot(x, y) < 0.6) & (np.hypot(x, y) >= 0.6 - width)
    illumination = {"even": 1, "slanting": 0.9 + 0.06 * x + 0.04 * y, "lamp": 1 - 0.08 * (x**2 + y**2)}[light]
    photo = np.where(ring, foreground, background) * illumination + np.random.default_rng(0).normal(
        0, 3, ring.shape
    )
    save_image(tmp_path, "a.png", photo.round().astype(np.uint8))
    (image,), _ = play_images(tmp_path, "image_in")
    assert image[ring].min() > 120 and image[~ring].mean() < 0.01
    assert play_images(tmp_path, "image_in", keep_paper=True)[0][0][~ring].mean() > 20


def test_image_in_keeps_gray_levels_without_plain_background(tmp_path):
    generator = np.random.default_rng(0)
    expected_images = [generator.integers(0, 256, (30, 30), np.uint8), np.full((30, 30), 90, np.uint8)]
    for number, image_array in enumerate(expected_images):
        save_image(tmp_path, f"{number}.png", image_array)
    assert np.array_equal(play_images(tmp_path, "image_in", shuffle=False, ink="light")[0], expected_images)


def test_image_in_reads_single_file_as_in_directory(tmp_path):
    file = save_image(tmp_path, "a/1.png", IMAGES[0])
    images, labels = play_images("", "image_in", file=file, size=16)
    assert np.array_equal(images, play_images(tmp_path, "image_in", size=16)[0]) and not labels
    file.write_bytes(file.read_bytes()[:90])
    assert get_failure_reason("", "image_in", file=file).startswith(f"{file}: this is not a valid")


def test_image_in_error_names_directory_or_image(tmp_path):
    assert get_failure_reason(tmp_path, "image_in").startswith(
        f"{tmp_path}: the directory has no PNG or JPEG"
    )
    save_image(tmp_path, "a/1.png", IMAGES[0])
    bad_path = save_image(tmp_path, "b/2.png", IMAGES[1, :20])
    assert get_failure_reason(tmp_path, "image_in").startswith(f"{bad_path}: the image is 28 × 20")
    assert play_images(tmp_path, "image_in", size=16)[0].shape == (2, 16, 16)
    bad_path.write_bytes(bad_path.read_bytes()[:90])
    assert get_failure_reason(tmp_path, "image_in", size=16).startswith(f"{bad_path}: this is not a valid")
    Image.new("1", (20_000, 20_000)).save(bad_path)
    assert get_failure_reason(tmp_path, "image_in", size=16).startswith(f"{bad_path}: its header claims")


def test_symlinks_out_of_directory_are_not_followed(tmp_path):
    directory, images = tmp_path / "shared", write_idx(tmp_path, IMAGES, LABELS)
    save_image(directory, "a/1.png", IMAGES[0])
    (directory / "a/2.png").symlink_to(save_image(tmp_path, "private.png", IMAGES[1]))
    assert len(play_images(directory, "image_in")[0]) == 1
    (directory / "train-labels-idx1-ubyte").symlink_to(tmp_path / "train-labels-idx1-ubyte")
    assert "no file of labels" in get_failure_reason(images.rename(directory / images.name))


@pytest.fixture
def mirror_requests(tmp_path, monkeypatch):
    """Serve synthetic digits under MNIST's file names on loopback, and yield the list of requests."""
    write_idx(tmp_path, IMAGES, LABELS, is_gzipped=True)
    checksums = {
        name: hashlib.md5((tmp_path / name).read_bytes()).hexdigest() for name in mnist.CHECKSUMS["train"]
    }
    monkeypatch.setitem(
        mnist.CHECKSUMS, "train", {name: f"md5:{digest}" for name, digest in checksums.items()}
    )
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        monkeypatch.setenv("COGWIRE_MNIST_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


def test_mnist_is_downloaded_once_with_progress(mirror_requests):
    notices = []
    assert_all_images("", notices=notices.append)
    assert_all_images("")
    assert mirror_requests == [f"/{name}" for name in mnist.CHECKSUMS["train"]]
    assert any("train-images" in notice and "100%" in notice for notice in notices)
    next(mnist.get_cache_directory().iterdir()).write_bytes(b"corrupt")
    assert_all_images("")
    assert len(mirror_requests) == 3


def test_mnist_download_with_wrong_checksum_is_discarded(mirror_requests, tmp_path):
    write_idx(tmp_path, IMAGES[::-1], LABELS, is_gzipped=True)
    assert "is corrupt" in get_failure_reason("")
    assert not list(mnist.get_cache_directory().iterdir())


def test_mnist_download_requires_run_with_consent(mirror_requests, tmp_path):
    assert "use the network address http://127.0.0.1" in str(
        list_problems(CIRCUIT_TEMPLATE.format("mnist_in"), tmp_path)
    )
    (circuit := tmp_path / "c.toml").write_text(CIRCUIT_TEMPLATE.format("mnist_in"))
    assert run_cli("run", circuit).returncode == 2
    assert run_cli("check", "digits").returncode == 0
    assert mirror_requests == []


def test_mnist_download_error_names_files_and_parameters(monkeypatch):
    monkeypatch.setenv("COGWIRE_MNIST_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    reason = get_failure_reason("", part="test")
    assert all(
        expected in reason for expected in (*mnist.CHECKSUMS["test"], "--set source.path=", "source.labels=")
    )
