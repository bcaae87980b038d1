"""Display of a run on the canvas: rates, last values, errors, active links, breakpoints and the profile."""

from collections import defaultdict

from cogwire_app.editor.canvas.block_item import BlockOverlay
from cogwire_app.editor.canvas.block_view_model import get_child_name
from cogwire_app.editor.canvas.scene import Scene
from cogwire_app.editor.debugger.run_session import RunStatus


def show_run_status(scene: Scene, scope: str, status: RunStatus, is_profiling: bool) -> None:
    time_fractions: dict[str, float] = defaultdict(float)
    errors: dict[str, str] = {}
    for full_name, block_status in status.blocks.items():  # a subcircuit aggregates its blocks
        name = get_child_name(full_name, scope)
        time_fractions[name] += block_status.time_fraction
        errors[name] = errors.get(name) or block_status.error
    current = get_child_name(status.current_block, scope)
    for name, item in scene.blocks.items():
        block = status.blocks.get(scope + name)
        parts = (_format_rate(block.rate), block.last_event) if block else ()
        fraction = min(time_fractions[name], 1.0) if is_profiling and name in time_fractions else None
        text = " · ".join(filter(None, parts)) if fraction is None else f"{fraction:.0%} of the time"
        has_breakpoint, is_met = (scope + name, "") in status.breakpoints, block.is_met if block else None
        overlay = BlockOverlay(text, errors.get(name, ""), name == current, has_breakpoint, is_met, fraction)
        item.set_state(status=overlay)
    for link in scene.links.values():
        port = scope + link.link.source, link.link.source_port
        link.set_state(active=status.port_rates.get(port, 0) > 0, has_breakpoint=port in status.breakpoints)


def _format_rate(rate: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if rate >= 0.9995 * size:
            return f"{rate / size:.3g}{suffix}/s"
    return f"{rate:.0f}/s" if rate >= 0.5 else ""
