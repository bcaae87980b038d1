"""Helpers for the tests of environments, reasoners and perception."""

from cogwire.runtime import Query


def format_scripted_circuit(environment, operations="", port=""):
    """Return a circuit that sends `environment` one of `operations` at each step, and prints its `port`."""
    return f"""
        format = 1
        links = ["script -> world", "world{port} -> show"]
        blocks.world = {{{environment}}}
        blocks.script = {{type = "narsese_in", start = 1, interval = 20, text = '''{operations or "0"}'''}}
        blocks.show.type = "print"
    """


def draw_view(block, title, **query):
    (view,) = (view for view in block.views() if view.title == title)
    return view.draw(block, Query(**query))
