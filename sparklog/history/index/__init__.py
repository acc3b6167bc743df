"""A private, disposable record of each log, so that later searches need not read it."""
