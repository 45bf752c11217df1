"""Adding rows to a raw table: what was loaded before, what is left out, and the files that are written."""
