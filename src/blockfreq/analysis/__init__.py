"""The one place that picks the sources of probabilities and the solver."""
