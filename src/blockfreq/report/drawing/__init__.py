"""Drawing a control-flow graph, coloured by heat: what to draw, where, and as which SVG."""
