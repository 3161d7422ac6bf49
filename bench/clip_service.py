"""The peer of `sketchtex serve`: CLIP ViT-B/32 + Faiss behind FastAPI."""

import io
from typing import Annotated, Any

import faiss
import typer
import uvicorn
from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Form, UploadFile
from fastapi.responses import JSONResponse

from bench.clip_peer import ClipSearch
from sketchtex_rt import _core


def main(images: int, port: int = 8000, int8: bool = False) -> None:
    # Under load, a request on each CPU is quicker than all CPUs on each request.
    faiss.omp_set_num_threads(1)
    peer, app = ClipSearch(int8, threads=1), FastAPI()
    peer.fill(images)
    cpus = CapacityLimiter(_core.thread_count())

    @app.post("/v1/search")
    async def search(query: UploadFile, k: Annotated[int, Form()] = 20) -> Any:
        file = io.BytesIO(await query.read())
        scores, ids = await to_thread.run_sync(peer.search, file, k, limiter=cpus)
        pairs = zip(ids[0].tolist(), scores[0].tolist(), strict=True)
        return JSONResponse({"hits": [{"id": i, "path": f"{i}.jpg", "score": s} for i, s in pairs]})

    @app.get("/healthz")
    async def health() -> str:
        return "ok"

    uvicorn.run(app, port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
