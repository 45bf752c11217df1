"""Seeded, simulated data in the layouts that `lookback load` knows."""
