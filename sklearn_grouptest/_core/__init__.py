"""Input checks, the row-to-participant index, seeds, workers and summaries."""
