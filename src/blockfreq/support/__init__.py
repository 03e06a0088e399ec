"""What every layer needs: errors, files, limits, optional libraries and formatting."""
