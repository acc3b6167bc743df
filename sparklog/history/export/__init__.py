"""History as tables that outlive the logs, and that every command can search."""
