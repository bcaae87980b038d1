"""The help panel: a block's reference page, formatted for a narrow column."""

import json

from PySide6.QtCore import QSize
from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser

from cogwire.runtime import Block
from cogwire_app import block_reference
from cogwire_app.editor.common.widgets import em

_MARKDOWN = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML


class HelpPanel(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False, placeholderText="Select a block, on the canvas or in the palette.")
        self.document().setDocumentMargin(12)
        self._shown: type[Block] | None = None

    def sizeHint(self) -> QSize:
        return QSize(em(20), em(24))

    def show_type(self, name: str, block_type: type[Block]) -> None:
        if block_type is self._shown:
            return
        self._shown, entry = block_type, block_reference.describe_block(name, block_type)
        parts = [f"## {name}", entry["help"]]
        for side in ("inputs", "outputs"):
            if entry[side]:
                parts.append(f"### {side.capitalize()}")
                parts += [f"**{port['name']}** ({port['kind']}). {port['help']}" for port in entry[side]]
        if entry["parameters"]:
            parts.append("### Parameters")
        for parameter in entry["parameters"]:
            declaration = f"**{parameter['name']}** = `{json.dumps(parameter['default'])}`"
            parts.append(f"{declaration}. {parameter['help']} Accepts {parameter['expects']}.")
        if entry["views"]:
            parts += ["### Views", ", ".join(entry["views"])]
        self.document().setMarkdown("\n\n".join(parts), _MARKDOWN)
        self.moveCursor(QTextCursor.MoveOperation.Start)
