"""The heat map of a whole program, as one HTML file."""
