"""`sketchtex serve`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cli.cluster import RayAddress, cluster_at, own_device
from sketchtex_rt.cli.console import Device, ModelName, say
from sketchtex_rt.service.limits import DEFAULT_QUEUE, SHARD_SECONDS

if TYPE_CHECKING:
    from sketchtex_rt import Index


def _open(library: Path | None, place: Path | None, read_only: bool, **options: Any) -> "Index":
    from sketchtex_rt import Index
    from sketchtex_rt.index.directory import find_index

    if library is None and place is None and find_index(Path()) is None:
        raise SketchtexError("There is no index here; name a folder or an index with --in.")
    if read_only or (place is None and find_index(library or Path())):
        return Index.open(place or library or Path(), **options)
    return Index.create(place, folder=library, **options)


def serve(
    library: Annotated[
        Path | None,
        typer.Option("--in", metavar="FOLDER|INDEX", help="By default, the index in this folder."),
    ] = None,
    place: Annotated[
        Path | None,
        typer.Option(
            "--index",
            metavar="DIR",
            help="Where the folder's index goes. Without --in: an index to fill through the API.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="SKETCHTEX_TOKEN", help="Every request must carry it.")
    ] = None,
    watch: Annotated[bool, typer.Option(help="Index the folder, and keep up with it.")] = True,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Never change the index; follow those who do.")
    ] = False,
    queue: Annotated[
        int, typer.Option(min=1, help="Queries that may wait; past it the reply is 503.")
    ] = DEFAULT_QUEUE,
    browse: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    model: ModelName = None,
    device: Device = "auto",
    ray: RayAddress = None,
    shard_seconds: Annotated[
        float,
        typer.Option(min=0.1, max=86400, help="With --ray: how long a shard may take to answer."),
    ] = SHARD_SECONDS,
) -> None:
    """Serve the drawing page and the HTTP API."""
    from sketchtex_rt.service.app import service_app
    from sketchtex_rt.web.server import listen, run

    listener = listen(host, port, token)
    if ray is not None:  # So that a local cluster is stopped in good order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster_at(ray, device, watching=True, patience=shard_seconds) as cluster:
        options = {"model": model, "device": own_device(ray, device), "cluster": cluster}
        index = _open(library, place, read_only, **options)
        app = service_app(
            index, token=token, watch=watch and not read_only, read_only=read_only, queue=queue
        )
        say(f"Draw at {listener.url} (Ctrl+C stops it)")
        if browse and token:
            say("Open it yourself: other users could see a token that is passed to a browser.")
        elif browse:
            typer.launch(listener.url)
        run(app, listener)


def register(app: typer.Typer) -> None:
    app.command()(serve)
