"""Who made each line, and which of the agents' changes the person has yet to look at."""
