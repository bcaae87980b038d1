"""The `cogwire` command. For a fast start, each command imports its libraries when it runs."""
