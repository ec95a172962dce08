"""Runs any node as a trio task that talks TCP. Start reading at `host`."""
