"""Runs DeerFlow in this process and speaks the Agent Client Protocol for it.

Only `engine`, `catalog` and `guard` import DeerFlow. The rest can be tested on recordings without it.
"""
