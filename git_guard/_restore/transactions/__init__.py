"""The planner for transactions, and finding the one that is meant."""
