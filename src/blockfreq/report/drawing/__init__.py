"""Pictures of a graph, in three steps: `sketch` says what to show, `layout` where, `paint` how."""
