"""What `lookback add` proposes for the columns that its options do not name."""
