"""From users' files to raw tables."""
