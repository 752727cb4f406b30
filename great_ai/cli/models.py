"""`great-ai models`: the versions of models, and the aliases that servers follow."""

from typing import Annotated

import typer

from great_ai.cli.files import BackendOption, SecretsOption, open_repository, show_names
from great_ai.cli.reporting import JsonFlag, new_app, report

app = new_app("List models, and move the aliases that servers follow.")

Key = Annotated[str, typer.Argument(help="The model's key.")]
AliasOption = Annotated[str, typer.Option("--alias", help="The alias.")]


@app.command("list")
def list_models(
    alias: Annotated[str | None, typer.Option(help="Only the models that have it.")] = None,
    backend: BackendOption = None,
    secrets: SecretsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show every model with its versions and aliases."""
    show_names(open_repository(backend, secrets), having_alias=alias, as_json=as_json)


@app.command()
def promote(
    key: Key,
    version: Annotated[str, typer.Argument(help="A number, 'latest' or another alias.")],
    alias: AliasOption = "production",
    backend: BackendOption = None,
    secrets: SecretsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Point an alias at a version."""
    target = open_repository(backend, secrets).promote(key, version, alias)
    _report(key, alias, target, f"now points at version {target}", as_json)


@app.command()
def rollback(
    key: Key,
    alias: AliasOption = "production",
    backend: BackendOption = None,
    secrets: SecretsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Move an alias back to where it was before its last move."""
    target = open_repository(backend, secrets).rollback(key, alias)
    _report(key, alias, target, f"is back at version {target}", as_json)


@app.command()
def unalias(
    key: Key,
    alias: AliasOption,
    backend: BackendOption = None,
    secrets: SecretsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Remove an alias, so that the model can be deleted. Its versions stay."""
    open_repository(backend, secrets).unalias(key, alias)
    _report(key, alias, None, "is removed", as_json)


def _report(key: str, alias: str, version: int | None, outcome: str, as_json: bool) -> None:
    data = {"name": key, "alias": alias, "version": version}
    report(data, f"The alias {alias} of {key} {outcome}.", as_json=as_json)
