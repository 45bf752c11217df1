"""Opening files of each format as one table of text, with no guess at what the values mean."""
