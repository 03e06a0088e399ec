"""What each pass adds to the error of a profile, by the true counts of a run."""
