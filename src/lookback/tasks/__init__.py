"""Questions: how one is asked, the rows that it makes, and what training on those leaves behind."""
