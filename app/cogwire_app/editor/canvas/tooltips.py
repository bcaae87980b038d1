"""Tooltip text for the canvas item under the pointer."""

from PySide6.QtCore import QPointF

from cogwire_app.editor.canvas.block_view_model import summarize_type
from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.canvas.scene import LINK_HIT_RADIUS_PIXELS

FEEDBACK_HELP = "Feedback link: it delays events by 1 ms, unless the cycle already has a delay."


def describe_point(controller: EditController, point: QPointF, zoom: float) -> str:
    scene, lines = controller.scene, []
    if port := scene.find_port(point, zoom):
        signature = controller.signatures[port.block]
        kind = (signature.outputs if port.is_output else signature.inputs).get(port.name)
        lines = [f"{port.name}: {kind}" if kind else port.name]
        if block_type := signature.block_type:
            declared = (block_type.outputs if port.is_output else block_type.inputs).get(port.name)
            lines.append(declared.help if declared else "")
    elif block := scene.find_block(point):
        model, block_type = block.model, controller.signatures[block.model.name].block_type
        lines = [model.name, model.subtitle, summarize_type(block_type) if block_type else ""]
        lines += [model.error, block.status.error or block.status.text]
    elif link := scene.find_link(point, LINK_HIT_RADIUS_PIXELS / zoom):
        item = scene.links[link]
        lines = [str(item.link), FEEDBACK_HELP if item.model.feedback else "", item.model.error]
    return "\n".join(filter(None, lines))
