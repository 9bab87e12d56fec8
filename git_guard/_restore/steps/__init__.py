"""The planners that go by the timeline: `undo` takes steps back, and `rewind` goes back to a snapshot's state."""
