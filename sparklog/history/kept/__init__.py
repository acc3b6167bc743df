"""Applications that were joined earlier, and how a search finds them. The index and an export share all this."""
