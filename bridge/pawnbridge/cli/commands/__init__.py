"""The commands. Each module has a `commands` Typer, which `cli.main` picks up.

All of them load for `--help`, so they import anything heavy inside the command that needs it.
"""
