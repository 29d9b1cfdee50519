"""The crossdiar command: each module parses one subcommand's arguments and calls one function."""
