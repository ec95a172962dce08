"""Programs that are not written on the node contract, under the same nemesis and checker."""
