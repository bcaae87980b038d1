"""The base class of image inputs: sampling, playback and chaining."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.imaging.image_dataset import ImageDataset
from cogwire.runtime import (
    Block,
    Cause,
    Flag,
    Grid,
    Integer,
    MessageInput,
    MessageOutput,
    Milliseconds,
    Query,
    SignalOutput,
    State,
    Texts,
    as_level,
    view,
)

IMAGE_ID = "image"
_LEVEL_PER_BYTE = np.float32(1 / 255)


class ImageSource(Block):
    category = "inputs"

    after = MessageInput("Another image input's `done`. This block waits for it, and excludes its images.")
    out = SignalOutput("Each image, as an array from 0 to 1. It stays on until the next.")
    label = SignalOutput("The image's label.")
    done = MessageOutput("The images that were played, after the last one.", ImageDataset)

    count = Integer(0, "The sample size, balanced across classes; 0 means all.", 0, restart=True)
    classes = Texts((), "The labels to sample from; empty means all.", restart=True)
    shuffle = Flag(True, "Sample with the run's seed. Otherwise play in file order.", restart=True)
    stages = Integer(1, "Play the classes in stages: with 2, digits 0–4, then 5–9.", 1, 1000, restart=True)
    again = Flag(False, "Sample from the images received at `after`, and read no file.", restart=True)
    start = Milliseconds(0, "The time of the first image, or its delay from `after`.", restart=True)
    interval = Milliseconds(100, "The time from one image to the next.", low=1)

    received_dataset = State[ImageDataset | None](None)  # with `again`
    order = State[Any](None)
    played_count = State(0)

    def load_dataset(self) -> ImageDataset:
        raise NotImplementedError

    def begin(self) -> None:
        self._loaded = None if self.again else self.load_dataset()
        if self._loaded:
            self._loaded.find_indices(self.classes)  # rejects an unknown class before the run
        self.wake_after(0)

    @property
    def dataset(self) -> ImageDataset:
        dataset = self._loaded or self.received_dataset
        assert dataset
        return dataset

    def run(self) -> None:
        shown = next((item for item in self.after.messages if isinstance(item, ImageDataset)), None)
        if shown or self.order is None:
            if shown is None and self.after.channels:
                return
            self._sample_order(shown)
            if self.start:
                self.wake_after(self.start)
                return
        elif not self.woken:
            return
        dataset = self.dataset
        if self.played_count < len(self.order):
            index = self.order[self.played_count]
            self.played_count += 1
            label = dataset.labels[index]
            self.label.hold({label: 1.0} if label else {})
            self.out.send({IMAGE_ID: as_level(dataset.get_image(index) * _LEVEL_PER_BYTE)})
            self.wake_after(self.interval)
        else:
            self.label.hold({})
            self.out.send({IMAGE_ID: 0.0})
            if self.done.has_listeners:
                self.done.send_after([dataset.select_subset(self.order)], 1)

    def _sample_order(self, shown: ImageDataset | None) -> None:
        if self.again and shown is None:
            raise InputError("again is set, but no images arrived; link another input's done to after")
        self.received_dataset, self.played_count = shown if self.again else None, 0
        dataset = self.dataset
        indices = dataset.find_indices(self.classes)
        if shown and not self.again:
            unseen = dataset.exclude_images(shown, indices)
            if not unseen:
                self.notify("all its images have been shown before, so this tests memorization")
            elif len(unseen) < len(indices):
                self.notify(f"excluded {len(indices) - len(unseen):,} images that have been shown before")
            indices = unseen or indices
        if self.count > len(indices):
            self.notify(f"count is {self.count:,}, but there are only {len(indices):,} images")
        count = self.count or len(indices)
        indices = dataset.sample_stratified(indices, count, self.random) if self.shuffle else indices[:count]
        self.order = as_level(np.array(dataset.sort_by_stage(indices, self.stages)))

    def progress(self) -> float:
        return 0.0 if self.order is None else self.played_count / len(self.order)

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if port == "done" or not self.played_count:
            return None
        index = self.order[self.played_count - 1]
        return [Cause(note=f"image {index + 1:,} of {len(self.dataset.labels):,}")]

    @view("Image", Grid)
    def draw_image(self, query: Query) -> Grid:
        if not self.played_count:
            return Grid(np.zeros((0, 0)))
        return Grid(self.dataset.get_image(self.order[self.played_count - 1]) / 255)
