import typer

commands = typer.Typer(help="Create, check and add studies.", no_args_is_help=True)
