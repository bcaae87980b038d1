"""The names by which files refer to store and message types."""


def get_type_tag(value_type: type) -> str:
    """Return the name of a store or message type in files: its `TYPE_TAG`, or else its class name."""
    return str(vars(value_type).get("TYPE_TAG", value_type.__name__))
