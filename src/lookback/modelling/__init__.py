"""Splits, fitting, calibration, metrics and saved models, shared by every study."""
