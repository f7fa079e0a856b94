"""Cases on offer, and comparing two runs of the evals."""

from pathlib import Path

from fastapi import APIRouter, UploadFile
from fastapi.responses import Response

from tminus.db import stores, stories
from tminus.domain.refusal import NotFound
from tminus.evals import results
from tminus.web.access import SignedIn, Visit, needs
from tminus.web.api.answers import as_download
from tminus.web.render import PAGE, page

router = APIRouter()


def _kept(visit: SignedIn) -> Path | None:
    """Results are the operator's and may tell of any store, so they are shown only where there is just one."""
    return visit.app.config.folder if len(stores.names(visit.app.db, demo=False)) <= 1 else None


@router.get("/evals")
@needs("own")
def evals(visit: Visit) -> Response:
    home = _kept(visit)
    with visit.read() as tx:
        kept = list(results.saved(home))[:PAGE] if home else []
        return page(visit, tx, "evals", offers=stories.offered(tx, PAGE), kept=kept)


@router.get("/evals/cases/{run_id}")
@needs("own")
def download_case(visit: Visit, run_id: str, corrected: bool = False) -> Response:
    from tminus.evals import cases
    from tminus.evals.freezing import freeze

    case = freeze(visit.app, visit.who.store_id, run_id, corrected)
    name = cases.file_name(case, run_id, corrected)
    return Response(cases.as_text(case), media_type="application/json", headers=as_download(name))


def _comparison(visit: SignedIn, before: results.Results, after: results.Results) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "evals_compared", found=results.compare(before, after))


@router.get("/evals/compare")
@needs("own")
def compare_kept(visit: Visit, a: str, b: str) -> Response:
    if (home := _kept(visit)) is None:
        raise NotFound("This server has several stores, so it shows no kept results. Upload two instead.")
    return _comparison(visit, results.read_saved(home, a), results.read_saved(home, b))


@router.post("/evals/compare")
def compare_files(visit: Visit, a: UploadFile, b: UploadFile) -> Response:
    return _comparison(visit, *(results.read(each.file.read(), each.filename or "That") for each in (a, b)))
