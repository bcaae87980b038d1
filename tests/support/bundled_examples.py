"""The bundled examples, by whether they run without a download."""

from cogwire.circuit.examples import list_examples

MNIST_EXAMPLES = [name for name, path in list_examples().items() if "mnist_in" in path.read_text("utf-8")]
OFFLINE_EXAMPLES = [name for name in list_examples() if name not in MNIST_EXAMPLES]
