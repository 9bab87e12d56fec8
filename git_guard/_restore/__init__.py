"""Putting work back.

A planner in `transactions` or `steps` makes a `Plan`, `rules` takes out of it whatever would do damage, and `apply`
carries it out. Only `apply` writes to the user's files and refs.
"""
