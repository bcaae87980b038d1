"""Natural sort order, in which x2 precedes x10."""

import re

NUMBER_PATTERN = re.compile(r"(\d{1,18})")


def get_natural_sort_key(name: str) -> tuple[list[int | str], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(NUMBER_PATTERN.split(name))], name
