"""Strict parsing of untrusted JSON."""

import json
from typing import Any


def parse_json(text: str) -> Any:
    """Raise `ValueError` for any error, including a lone surrogate, which cannot be printed or saved."""
    try:
        value = json.loads(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise json.JSONDecodeError("the nesting is too deep", text, 0) from None
    except UnicodeError:
        raise json.JSONDecodeError("a \\u escape is a lone surrogate", text, 0) from None
    return value
