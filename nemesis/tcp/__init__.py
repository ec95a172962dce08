"""Runs on real processes: the lab that drives them, and the merge of their journals."""
