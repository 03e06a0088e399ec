"""Running a pipeline, or reading its dumps, to find the passes that damage a profile."""
