"""Hosts that run a node: the simulator and trio TCP, with the storage and codec they share."""
