"""Pages, figures and tables, shared by every study."""
