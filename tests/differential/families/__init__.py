"""One module per family of commands, each with a FAMILY. run.py finds them by name."""
