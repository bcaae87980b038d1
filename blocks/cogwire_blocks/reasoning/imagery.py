from collections.abc import Sequence
from itertools import combinations, count
from string import ascii_lowercase
from typing import Any

from cogwire.errors import InputError
from cogwire.factors import MAX_OBJECT_COUNT, Array, Scene, imagine, shapes_in, to_image
from cogwire.runtime import (
    Block,
    Control,
    Drawing,
    Entry,
    Graph,
    Integer,
    Number,
    Numbers,
    Query,
    SignalInput,
    SignalOutput,
    Slider,
    State,
    Table,
    Text,
    Texts,
    as_level,
    is_on,
    view,
)
from cogwire_blocks.reasoning._factor_block import get_active_levels
from cogwire_blocks.reasoning._scene_projection import project_scene

MAX_GRAPH_OBJECTS = 12  # every pair has an edge


class Imagery(Block):
    """Holds objects in three dimensions, transforms them, and reports their spatial relations.

    An event's id is a command: `add a 0..2 0..1 0..1`, `move a 1.5 0 0`, `scale a 2`, `rotate a 90 z`,
    `fill a` (complete it to a box), `delete a` or `clear`. A rotation or a scaling is about the object's
    centre, unless it ends in a point, as in `about 4 4 0`. x runs rightward, y upward and z toward you.

    The bright regions of a `picture` become objects, from left to right, at one pixel per unit.
    """

    category = "reasoning"
    icon = "cube-scan"
    live = True

    in_ = SignalInput("Commands.")
    picture = SignalInput("An image. Its objects replace those of the previous one.")
    out = SignalOutput("left_of(a,b), right_of, above, below, in_front_of, behind and overlaps, while true.")
    measures = SignalOutput("volume(a), the centre as x(a), y(a) and z(a), and the volume overlap(a,b).")
    image = SignalOutput("The front view of the scene, with the id `scene`.")

    text = Text("", "Initial commands.", "imagery", restart=True, check=lambda text: imagine(Scene(), text))
    names = Texts((), "Names for an image's objects. Otherwise they are a, b, c and so on.")
    smallest = Integer(4, "The minimum pixel count of an object.", 1, advanced=True)
    depth = Number(4.0, "The depth of an image's objects.", 0.001, 1e5, advanced=True)
    size = Numbers((32, 32), "The rows and columns of `image`, until one arrives.", 1, 2048, advanced=True)
    cell = Number(1 / 16, "The cell size of oblique objects.", 1e-4, 1e4, advanced=True, restart=True)

    perceived_names = State(list[str]())
    image_shape = State(list[int]())  # of the latest input
    camera = State({"turn": 28.0, "tilt": 22.0})
    has_changed = State(False)

    def controls(self) -> Sequence[Control]:
        return [
            Entry("command", "Command", "rotate a 45 z"),
            Slider("turn", "Azimuth", -180, 180, self.camera["turn"]),
            Slider("tilt", "Elevation", 0, 90, self.camera["tilt"]),
        ]

    def begin(self) -> None:
        self._scene = self.store(self.name, Scene)
        self._scene.cell_size = self.cell
        self._scene.objects.clear()
        imagine(self._scene, self.text)
        self._scene.presets = dict(self._scene.objects)
        self.has_changed = True
        self.wake_after(0)

    def receive(self, control: str, value: Any) -> None:
        if control == "command":
            imagine(self._scene, value)
            self.has_changed = True
        else:
            self.camera = {**self.camera, control: float(value)}

    def run(self) -> None:
        for level in filter(is_on, self.picture.frame.values()):
            self._segment_image(to_image(level))
        for command in get_active_levels(self.in_.frame):
            try:
                imagine(self._scene, command)
            except InputError as error:
                raise InputError(f"in {command[:60]!r}: {error.message}") from None
            self.has_changed = True
        if self.has_changed:
            self.has_changed = False
            self._send_outputs(self._scene)

    def _segment_image(self, image: Array) -> None:
        scene, shapes = self._scene, shapes_in(image, self.smallest, self.depth)
        if len(shapes) > MAX_OBJECT_COUNT:
            raise InputError(f"the image has {len(shapes):,} objects; denoise it first, or increase smallest")
        scene.objects = {name: s for name, s in scene.objects.items() if name not in self.perceived_names}
        default_names = (f"{letter}{suffix or ''}" for suffix in count() for letter in ascii_lowercase)
        names = list(dict.fromkeys(self.names))[: len(shapes)]
        while len(names) < len(shapes):
            if (name := next(default_names)) not in (*names, *scene.objects):
                names.append(name)
        for name, shape in zip(names, shapes, strict=True):
            scene.objects.pop(name, None)
            scene.add(name, shape)
        self.perceived_names, self.image_shape, self.has_changed = names, list(image.shape), True

    def _send_outputs(self, scene: Scene) -> None:
        self.out.hold(scene.relations(), repeat=False)
        if self.measures.has_listeners:
            measures = {f"overlap({a},{b})": scene.overlap(a, b) for a, b in combinations(scene.objects, 2)}
            for name, *row in self._measure_objects():
                measures |= zip((f"{key}({name})" for key in ("volume", "x", "y", "z")), row, strict=True)
            self.measures.hold({id: value for id, value in measures.items() if value}, repeat=False)
        if self.image.has_listeners:
            image = scene.picture(*(self.image_shape or map(int, self.size)))
            self.image.hold({"scene": as_level(image)} if scene.objects else {})

    def _measure_objects(self) -> list[tuple[Any, ...]]:
        objects = self._scene.objects.items()
        return [(name, solid.occupancy.mass, *solid.centre.round(9).tolist()) for name, solid in objects]

    @view("Scene", Drawing, shown=True)
    def draw_scene(self, query: Query) -> Drawing:
        return project_scene(self._scene, self.camera["turn"], self.camera["tilt"])

    @view("Objects", Table)
    def list_objects(self, query: Query) -> Table:
        return Table.of(("Object", "Volume", "x", "y", "z"), self._measure_objects(), query)

    @view("Relations", Graph)
    def draw_relations(self, query: Query) -> Graph:
        names = list(self._scene.objects)[:MAX_GRAPH_OBJECTS]
        labels: dict[tuple[str, str], list[str]] = {}
        for fact in self._scene.relations():
            relation, _, pair = fact.rstrip(")").partition("(")
            a, _, b = pair.partition(",")
            if a in names and b in names[names.index(a) :]:
                labels.setdefault((a, b), []).append(relation)
        return Graph(dict.fromkeys(names, 1.0), [(a, b, ", ".join(labels[a, b])) for a, b in labels])
