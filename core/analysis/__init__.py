"""Questions about trained policies and about training itself."""
