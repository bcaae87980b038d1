from dataclasses import fields, replace
from functools import lru_cache

import numpy as np

from cogwire.errors import InputError
from cogwire.nars import Batch, Sentence, Term, atom, atoms, parse_term
from cogwire.nars.narsese.terms import replace_subterms
from cogwire.nars.perception.batch import create_look_operation, merge_batches
from cogwire.nars.perception.patch_encoding import MAX_PATCH_SIDE, MAX_POOL_SIDE, MAX_SENSOR_COUNT
from cogwire.nars.perception.patch_sampler import PatchSampler
from cogwire.runtime import (
    Block,
    Choice,
    Flag,
    Integer,
    MessageInput,
    MessageOutput,
    Number,
    SignalInput,
    State,
    Text,
    strongest,
)
from cogwire_blocks._image_block import validate_image

ID = atom("ID")
SIGNAL_TEMPLATE = "<ID --> [on]>"


def _validate_template(template: str) -> None:
    term = parse_term(template)
    if term.variables or ID not in atoms(term):
        raise InputError(f"label_form must have ID and no variables, as in <ID --> [seen]>; got {template!r}")


@lru_cache(maxsize=4096)
def _fill_template(template: str, id: str) -> Term:
    return replace_subterms(parse_term(template), {ID: atom(id)})


class SpatialBuffer(Block):
    """Turns an image, or a stack of feature maps, into events for a `nars` block.

    Each cell that is on is an event such as `<{eye1_6_15} --> [bright]>`, and a patch is a conjunction of
    neighbours. A plain signal is the event `<id --> [on]>`. While a label is on, the input is a training
    example: the reasoner learns `<patch =/> label>`. Otherwise the reasoner classifies it, and acts on a goal
    such as `(<$x --> [seen]> &/ <({SELF} * $x) --> ^press>)!`.

    With a `spotlight`, an image without a label is seen a square at a time. Link the reasoner's operations
    to `look`, and give it the goal `<({SELF} * $place) --> ^look>!`.
    """

    category = "reasoning"
    icon = "eye-outline"

    in_ = SignalInput("An image, a stack of maps, or plain signals.")
    label = SignalInput("The label of the input.", levels=True)
    look = MessageInput("The reasoner's operations, which move the spotlight.")
    out = MessageOutput("The patches of each image or glimpse, in one message.", Batch)

    threshold = Number(0.05, "A cell is on above this strength.", 0, 1)
    confidence = Number(0.015, "The confidence of a cell. Keep it low if there are many.", 1e-4, 0.99)
    graded = Flag(True, "Scale each cell's confidence by its strength.")
    focus = Number(0.0, "How sharply confidence and priority fall off from the centre.", 0, 20)
    pool = Integer(1, "Each cell is the disjunction of a square with this side.", 1, MAX_POOL_SIDE)
    radius = Integer(0, "A patch is the conjunction of the cells in this radius.", 0, MAX_PATCH_SIDE // 2)
    draws = Integer(0, "The number of patches to sample by priority; 0 takes every cell that is on.", 0)
    spotlight = Integer(0, "The side of the square of one glimpse; 0 shows everything.", 0, unit="cells")
    gaze = Choice(("directed", "random"), "Whether a glimpse is where the reasoner asks, or at random.")
    label_form = Text("<ID --> [seen]>", "The term of a label.", check=_validate_template, advanced=True)
    label_confidence = Number(0.9, "The confidence of a label.", 0, 0.99, advanced=True)
    sensor = Integer(1, "Its index in event names; unique per reasoner.", 1, MAX_SENSOR_COUNT, advanced=True)

    scene = State[Batch | None](None)  # with a spotlight: all patches, and the squares still unseen

    def configure(self) -> None:
        self._sampler = PatchSampler(*(getattr(self, field.name) for field in fields(PatchSampler)))

    def run(self) -> None:
        if self.in_.frame and (batch := self._create_batch()):
            self.scene = None
            if self.spotlight and not batch.label and any(batch.extent):
                batch = replace(batch, spotlight=self.spotlight)
                self.scene = replace(batch, unseen=batch.list_squares())
                batch = self.scene.select_events(batch.keys < 0)  # events without a position need no glimpse
            self.out.send([batch])
            return
        for message in self.look.messages:
            if self.scene and isinstance(message, Sentence):
                self._send_glimpse(self.scene, message.term)

    def _create_batch(self) -> Batch | None:
        name = strongest(self.label.levels)
        label = _fill_template(self.label_form, name) if name else None
        batches, events = list[Batch](), {}
        for id, level in self.in_.frame.items():
            if isinstance(level, np.ndarray):
                if batches:
                    raise InputError(f"{id!r} is a second image; give each a buffer with its own sensor")
                image = validate_image(level, accepts_stacks=True)
                patches = self._sampler.sample_patches(image, self.random)
                extent = -(-level.shape[-2] // self.pool), -(-level.shape[-1] // self.pool)
                batches.append(Batch(*patches, label, self.label_confidence, extent=extent))
            elif level > self.threshold:
                weight = min(level, 1.0) if self.graded else 1.0
                events[_fill_template(SIGNAL_TEMPLATE, id)] = self.confidence * weight
        if events:
            batches.append(Batch.of(events, label, self.label_confidence))
        return merge_batches(batches) if batches else None

    def _send_glimpse(self, scene: Batch, operation: Term) -> None:
        is_random = self.gaze == "random"
        if square := next((item for item in scene.unseen if create_look_operation(item) is operation), None):
            glimpse = scene.reveal_square(self.random.choice(scene.unseen) if is_random else square)
            self.scene = replace(scene, unseen=glimpse.unseen)
            self.out.send([glimpse])
