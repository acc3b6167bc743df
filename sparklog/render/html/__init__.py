"""Pages that open offline and load nothing. The templates escape all text."""
