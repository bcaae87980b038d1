"""Downloads MNIST into the user's cache."""

import os
from collections.abc import Callable
from pathlib import Path

from cogwire.errors import InputError

DEFAULT_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
TIMEOUT_SECONDS = 20  # without a response
CHECKSUMS = {
    "train": {
        "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    },
    "test": {
        "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
        "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
    },
}


def get_base_url() -> str:
    return (os.environ.get("COGWIRE_MNIST_URL") or DEFAULT_URL).rstrip("/") + "/"


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    home = os.environ.get("COGWIRE_HOME")
    return (Path(home, "cache") if home else user_cache_path("cogwire", appauthor=False)) / "mnist"


def fetch_files(part: str, block_name: str, notify: Callable[[str], None]) -> list[Path]:
    """Return the paths of the images and the labels, downloading them unless the cache has valid copies."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url, cache, paths = get_base_url(), get_cache_directory(), []
    for name, checksum in CHECKSUMS[part].items():
        downloader = pooch.HTTPDownloader(_Progress(name, notify), 1 << 16, timeout=TIMEOUT_SECONDS)
        try:
            paths.append(Path(pooch.retrieve(url + name, checksum, name, cache, None, downloader)))
        except (OSError, ValueError) as error:
            is_corrupt = not isinstance(error, OSError) and "hash" in str(error)
            (images, labels), others = CHECKSUMS[part], CHECKSUMS["test" if part == "train" else "train"]
            raise InputError(
                f"the download from {url} {'is corrupt' if is_corrupt else 'failed'}. "
                f"The block needs {images} and {labels}: put them in {cache}, "
                f"or point to them with --set {block_name}.path=IMAGES --set {block_name}.labels=LABELS. "
                f"The rest of MNIST is {' and '.join(others)}",
                file=cache / name,
            ) from error
    return paths


class _Progress:
    """Implements pooch's progress bar interface, with a notice for each quarter of the download."""

    def __init__(self, name: str, notify: Callable[[str], None]) -> None:
        self.total = 0
        self._name, self._notify = name, notify
        self._byte_count, self._quarter = 0, -1

    def update(self, size: int) -> None:
        self._byte_count += size
        fraction = min(self._byte_count / self.total, 1) if self.total else 0
        if int(4 * fraction) > self._quarter:
            self._quarter = int(4 * fraction)
            details = f": {fraction:.0%} of {self.total:,} bytes" if fraction else ""
            self._notify(f"downloading {self._name}{details}")

    def reset(self) -> None:
        self._byte_count = 0

    def close(self) -> None:
        pass
