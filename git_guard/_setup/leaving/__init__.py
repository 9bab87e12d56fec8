"""Taking the guard off a machine: finding its traces, removing its hooks, and purging what it saved."""
