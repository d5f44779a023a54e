"""One module a command, each running the steps in order."""
