"""The snapshots of one workspace, and the steps between them."""
