"""Beyond one workspace: finding it after a move, its neighbours, and the steps that span several."""
