from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors import DEFAULT_SWEEPS, Field, denoise, stereo
from cogwire.runtime import (
    Block,
    Drawing,
    Frame,
    Grid,
    Integer,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    State,
    as_level,
    is_array,
    view,
)
from cogwire_blocks._charts import draw_placeholder
from cogwire_blocks.reasoning._factor_block import get_active_levels, to_status
from cogwire_blocks.reasoning._factor_views import draw_diagram

RESIDUAL_CAUSE = "something_else"


class ImageField(Block):
    """A Markov random field for denoising or stereo: each pixel tends to agree with its four neighbours.

    Values are from 0 to 1. With two `levels`, a pixel of 0.5 is missing and is filled in. With `contrast`,
    agreement decays across the image's edges.

    Images at `expect` are competing top-down hypotheses. They fill in missing pixels, and `explained` has
    their posterior probabilities. With `right` linked, the output is instead each pixel's disparity: how
    many columns further left it is in the right view.
    """

    category = "reasoning"
    icon = "blur"

    in_ = SignalInput("An image; for stereo, the left view.", levels=True)
    right = SignalInput("The right view.", levels=True)
    expect = SignalInput("For each hypothesis, the image that it predicts.", levels=True)
    prior = SignalInput("The prior probability of each hypothesis; uniform if unlinked.", levels=True)
    out = SignalOutput("The most probable image, or the disparities.")
    belief = SignalOutput("Each pixel's expected value from 0 to 1; with two levels, its probability of 1.")
    explained = SignalOutput("The probability of each hypothesis, and of something_else.")
    status = SignalOutput("The inference method: exact or approximate, converged, and iterations.")

    reliability = Number(0.9, "The probability that a pixel is observed correctly.", 0.5, 1)
    agreement = Number(3.0, "The odds that neighbours agree.", 1, 1e6)
    contrast = Number(0.0, "The rate at which agreement decays with neighbours' squared difference.", 0, 1e6)
    levels = Integer(2, "The number of grey levels in the denoised image.", 2, 256)
    trust = Number(0.9, "The maximum probability with which a hypothesis predicts a pixel.", 0.5, 1)
    disparities = Integer(8, "For stereo: the number of disparities to try, from 0.", 2, 256)
    noise = Number(0.05, "For stereo: the standard deviation between matching pixels.", 1e-6, 1)
    sweeps = Integer(DEFAULT_SWEEPS, "Maximum sweeps of loopy propagation.", 1, 10_000, advanced=True)

    latest_input = State(dict[str, Any]())  # stays in view after its release
    view_data = State(dict[str, Any]())
    method = State("")

    def configure(self) -> None:
        if self.latest_input:
            self.wake_after(0)

    def run(self) -> None:
        images, right_images = _require_images(self.in_.levels), _require_images(self.right.levels)
        if len(images) > 1:
            raise InputError(f"`in` takes one image, got {' and '.join(images)}; use a block for each")
        if images and (right_images or not self.right.channels):
            ((id, image),) = images.items()
            self.latest_input = {
                "image": image,
                "right": next(iter(right_images.values()), None),
                "expected": dict(_require_images(self.expect.levels)),
                "priors": get_active_levels(self.prior.levels),
            }
            field = self._solve_field()
            self.out.hold({id: as_level(field.labels / (1.0 if right_images else self.levels - 1.0))})
            self.belief.hold({id: as_level(field.mean)})
            self.explained.hold({name: p for name, p in field.causes.items() if p})
            self.status.hold(to_status(field.beliefs), repeat=False)
            return
        for port in self.out, self.belief, self.explained:
            port.hold({})
        if self.woken:  # a parameter has changed, so show its effect on the latest image
            self._solve_field()

    def _solve_field(self) -> Field:
        image, right = self.latest_input["image"], self.latest_input["right"]
        agreement, contrast = self.agreement, self.contrast
        if right is None:
            causes = self._build_causes()
            field = denoise(image, self.reliability, agreement, contrast, self.levels, causes, self.sweeps)
        else:
            field = stereo(image, right, self.disparities, self.noise, agreement, contrast, self.sweeps)
        least_certain = np.unravel_index(field.marginals.max(-1).argmin(), image.shape)
        top, left = np.minimum(np.subtract(least_certain, 1), np.subtract(image.shape, 3)).clip(0).tolist()
        self.view_data = {
            "field": as_level(field.mean if right is None else field.labels * 1.0),
            "corner": [top, left],
            "patch": field.marginals[top : top + 3, left : left + 3].copy(),
        }
        if not field.beliefs.converged and field.beliefs.method != self.method:
            self.notify(f"the beliefs are {field.beliefs.method}; allow more sweeps")
        self.method = field.beliefs.method
        return field

    def _build_causes(self) -> dict[str, tuple[float, Any]]:
        expected, priors, trust = self.latest_input["expected"], self.latest_input["priors"], self.trust
        if not self.prior.channels:
            priors = dict.fromkeys(expected, 1 / (len(expected) + 1))
        causes = {id: (priors.get(id, 0.0), image.clip(1 - trust, trust)) for id, image in expected.items()}
        if causes and (remainder := 1 - sum(weight for weight, _ in causes.values())) > 1e-9:
            causes[RESIDUAL_CAUSE] = remainder, np.full(self.latest_input["image"].shape, np.nan)
        return causes

    @view("Field", Grid, shown=True)
    def draw_field(self, query: Query) -> Grid:
        high = 1 if self.latest_input.get("right") is None else self.disparities - 1
        return Grid(self.view_data.get("field", np.zeros((0, 0))), high=high)

    @view("Seen", Grid, shown=True)
    def draw_input(self, query: Query) -> Grid:
        return Grid(np.nan_to_num(self.latest_input.get("image", np.zeros((0, 0))), nan=0.5))

    @view("Factor graph", Drawing)
    def draw_graph(self, query: Query) -> Drawing:
        """The pixels around the least certain one, each with its observation factor."""
        if not self.view_data:
            return draw_placeholder()
        (top, left), patch = self.view_data["corner"], self.view_data["patch"]
        names = {(r, c): f"pixel {top + r}, {left + c}" for r, c in np.ndindex(patch.shape[:2])}
        positions = {name: (90.0 + 150 * c, 50.0 + 110 * r) for (r, c), name in names.items()}
        pairs = [[names[r, c], names[n]] for r, c in names for n in ((r + 1, c), (r, c + 1)) if n in names]
        beliefs = {names[at]: {f"level {i}:": p for i, p in enumerate(patch[at].tolist())} for at in names}
        return draw_diagram(positions, [*pairs, *([name] for name in positions)], beliefs, (), self.method)


def _require_images(levels: Frame) -> Frame:
    for id, level in levels.items():
        if not is_array(level):
            raise InputError(f"{id!r} must be an image, got {level}; make an array with a merge block")
    return levels
