"""Raft, as layers that each extend the one before:

state, elections, replication, sessions, writes, reads, snapshots, transfer, membership, server.
"""
