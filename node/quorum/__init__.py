"""A leaderless store in the style of Dynamo. Each layer builds on the one before.

replica → gossip → coordinator
"""
