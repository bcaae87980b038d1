"""Live MIDI ports."""

from typing import Any

from cogwire.errors import InputError, format_unknown


def open_midi_port(name: str, direction: str) -> Any:
    """Open the first port whose name contains `name`; * matches any. `direction` is input or output."""
    import mido

    try:
        names = getattr(mido, f"get_{direction}_names")()
        matches = [port for port in names if name == "*" or name.lower() in port.lower()]
        if not matches:
            raise InputError(format_unknown(f"MIDI {direction} port", name, names))
        return getattr(mido, f"open_{direction}")(name if name in matches else matches[0])
    except ImportError as error:
        raise InputError('live MIDI needs an extra; in the checkout, run pip install ".[midi]"') from error
    except (OSError, SystemError) as error:
        raise InputError(f"cannot open the MIDI port {name!r} ({error}); check the device") from error
