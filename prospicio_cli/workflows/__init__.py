"""One function per command: read, compute, write, report. None needs Typer."""
