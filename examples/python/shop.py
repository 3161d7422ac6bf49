"""A shop's own service, with sketch search over its products.

    SHOP_INDEX=products.index uvicorn shop:app

It has no sign-in of its own. For a finished service, see `sketchtex serve`.
"""

import os

from fastapi import FastAPI, Request, UploadFile
from fastapi.responses import JSONResponse

from sketchtex_rt import Index, SketchtexError
from sketchtex_rt.index.errors import StorageError

app = FastAPI()
index = Index.create(os.environ["SHOP_INDEX"])  # Threads share it, and so may other processes.


@app.exception_handler(SketchtexError)
def refuse(_: Request, error: SketchtexError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StorageError) else 422)


@app.put("/products/{sku}", status_code=204)
def put_product(sku: str, photo: UploadFile, department: str) -> None:
    index.add(sku, photo.file.read(), tags=[department])


@app.delete("/products/{sku}", status_code=204)
def delete_product(sku: str) -> None:
    index.remove(sku)


@app.post("/search")
def search(sketch: UploadFile, department: str | None = None) -> list[dict[str, object]]:
    hits = index.search(sketch.file.read(), k=10, tags=department or ())
    return [{"sku": hit.key, "score": hit.score} for hit in hits]
