import io
import tempfile

from fastapi.responses import Response, StreamingResponse

from tminus.actions import documents
from tminus.web.access import Visit
from tminus.web.api.answers import as_download, new_router

router = new_router("store")


@router.get("/artifacts/{artifact_id}", response_class=Response)
def artifact(visit: Visit, artifact_id: int) -> Response:
    """One of a chain's files."""
    name, content = documents.read_artifact(visit.app, visit.who.store_id, artifact_id)
    return Response(content, media_type="application/octet-stream", headers=as_download(name))


@router.get("/export/{name}", response_class=Response)
def export(visit: Visit, name: str) -> Response:
    """CSV of products, sales, purchase-orders, mail or audit."""
    # Through a file, so that a slow download holds no transaction open. It goes when the stream is dropped.
    out = io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="")  # noqa: SIM115
    documents.export(visit.app, visit.who.store_id, name, out)
    out.seek(0)
    return StreamingResponse(
        iter(lambda: out.read(2**16), ""), media_type="text/csv", headers=as_download(f"{name}.csv")
    )
