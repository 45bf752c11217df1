"""`lookback audit`: leaks, agreement of the two stores, and drift."""
