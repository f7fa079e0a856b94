"""Cases as a LangSmith data set, both ways. An example's outputs are its case's expectations."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid5

from langsmith import Client
from langsmith.schemas import ExampleUpdate
from langsmith.utils import LangSmithError, LangSmithNotFoundError

from tminus.connectors.langsmith_traces import connect
from tminus.domain.refusal import NotFound, Refusal
from tminus.evals import cases
from tminus.evals.cases import Case, Damaged, Shop

_EXPECTED = ("must", "must_not", "wrong")
_A_NAME = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}){0,2}")


@dataclass(frozen=True)
class Moved:
    cases: int
    left_out: list[str]


@contextmanager
def _langsmith() -> Iterator[Client]:
    if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
        raise Refusal("Set LANGSMITH_API_KEY, and LANGSMITH_ENDPOINT if it is not the usual one.")
    try:
        yield connect()
    except LangSmithNotFoundError:
        raise NotFound("LangSmith has no such data set.") from None
    except LangSmithError as error:
        raise Refusal(f"LangSmith did not take the request ({type(error).__name__}). Check its key.") from None


def push(files: Mapping[str, Path], dataset: str) -> Moved:
    """Pushing a case again updates its example."""
    examples, left_out = {}, []
    for name, path in files.items():
        try:
            examples[name] = _example(name, *cases.read_case(path))
        except Damaged as damage:
            left_out.append(f"{path}: {damage}")
    with _langsmith() as client:
        exists = client.has_dataset(dataset_name=dataset)
        held = client.read_dataset(dataset_name=dataset) if exists else client.create_dataset(dataset)
        there = {example.id for example in client.list_examples(dataset_id=held.id)}
        given = [example | {"id": uuid5(held.id, name)} for name, example in examples.items()]
        if new := [example for example in given if example["id"] not in there]:
            created = [{"reference_outputs": example.pop("outputs"), **example} for example in map(dict, new)]
            client.create_examples(dataset_id=held.id, examples=created)
        if known := [ExampleUpdate.model_validate(example) for example in given if example["id"] in there]:
            client.update_examples(dataset_id=held.id, updates=known)
    return Moved(len(examples), left_out)


def _example(name: str, case: Case, shop: Shop) -> dict[str, Any]:
    inputs = case.model_copy(update={"shop": shop}).model_dump(mode="json", exclude_defaults=True)
    expected = [{part: step.pop(part) for part in _EXPECTED if part in step} for step in inputs["steps"]]
    return {"inputs": inputs, "outputs": {"steps": expected}, "metadata": {"name": name, "kind": case.kind}}


def pull(dataset: str, folder: Path) -> Moved:
    """A file that is there already, and differs, is left as it is."""
    with _langsmith() as client:
        examples = list(client.list_examples(dataset_id=client.read_dataset(dataset_name=dataset).id))
    left_out = []
    for example in examples:
        name = str((example.metadata or {}).get("name"))
        path = folder / f"{name if _A_NAME.fullmatch(name) and name != 'None' else example.id}.json"
        try:
            case = _case(example.inputs or {}, example.outputs or {})
            if not path.exists():
                cases.write(case, path)
            elif _example(name, *cases.read_case(path)) != _example(name, *_with_shop(case)):
                left_out.append(f"{path} is there already, and differs. Delete it to take LangSmith's.")
        except Damaged as damage:
            left_out.append(f"Example {example.id}: {damage}")
    return Moved(len(examples) - len(left_out), left_out)


def _with_shop(case: Case) -> tuple[Case, Shop]:
    if not isinstance(case.shop, Shop):
        raise Damaged("It has no shop.")
    return case, case.shop


def _case(inputs: dict[str, Any], outputs: dict[str, Any]) -> Case:
    try:
        steps = [step | expected for step, expected in zip(inputs["steps"], outputs["steps"], strict=True)]
    except (KeyError, TypeError, ValueError):
        raise Damaged("It is not a case: it needs steps in its inputs, and as many in its outputs.") from None
    return cases.parse(Case, inputs | {"steps": steps})
