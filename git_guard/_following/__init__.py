"""Following the calls that are open: their records, the snapshots around them, and whose each change is."""
