"""Reading ids, numbers, dates and time zones as people spell them, and telling a column's type."""
