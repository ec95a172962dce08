"""The controller: workloads, faults, campaigns, clusters, replay, shrinking and search."""
