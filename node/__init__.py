"""Pure state machines: the node contract, and the protocols written on it."""
