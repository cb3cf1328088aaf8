"""Everything that talks to CARLA's client.

Arguments go by position: the client's type stubs misname its keywords.
"""
