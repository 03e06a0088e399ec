"""Three ways to turn noisy block samples into edge counts. They see a graph, never IR."""
