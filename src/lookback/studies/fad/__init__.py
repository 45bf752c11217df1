"""Whether a product will spike and die, told in its first weeks. Only fitting needs the `fad` extra."""
