"""Scores from a saved model: a ranked file, or answers over HTTP."""
