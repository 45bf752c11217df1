"""A package, so that the shared workspace loses these tests' sources as soon as they end."""
