"""Schemathesis on the API: whatever is sent, the answer is never a 500. `make fuzz` is the long run."""

import os
import re

import pytest
import schemathesis
from furnished import Furnished
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from team import offline, quick_hashes  # noqa: F401

from tminus.db import services
from tminus.web.server import create_web

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
AWKWARD = ["", "0", "-1", "1e999", "NaN", "9" * 30, "drop", "RUG", "#1", "0001-01-01", "9999-12-31", "\0"]


def mixed(data, generated, real):
    """Generated text is hardly ever an id or a date, so it would be refused at the first check."""

    def one(name, value):
        choice = data.draw(st.integers(0, 5))
        if choice == 5:
            return data.draw(st.sampled_from(AWKWARD))
        return value if choice == 4 else mixed(data, real(name, value), {}.get)

    return {name: one(name, value) for name, value in generated.items()} if isinstance(generated, dict) else generated


@pytest.mark.usefixtures("offline")
def test_no_request_gets_a_500(server, tmp_path):
    store = Furnished.stocked(server, tmp_path).furnish()
    with store.write() as tx:
        services.remove(tx, services.find(tx, "model"))
    web, headers = create_web(server), dict(store.owner.api("own").headers)
    schema = schemathesis.openapi.from_asgi("/openapi.json", web)
    schema.config.generation.update(with_security_parameters=False)
    operations = [each.ok() for each in schema.get_all_operations()]
    statuses, faults = [], {}

    def fuzz(operation):
        real = {
            name: store.values[store.key_for(operation.path, name)] for name in re.findall(r"{(\w+)", operation.path)
        }

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)), st.data())
        def send(case, data):
            if data.draw(st.integers(0, 3)) < 3:
                case.path_parameters = real
            case.query, case.body = (mixed(data, each, store.values.get) for each in (case.query, case.body))
            try:
                statuses.append(case.call(headers={"authorization": headers["authorization"]}).status_code)
                assert statuses[-1] < 500
            except Exception as error:
                faults.setdefault((operation.label, type(error)), (error, case.path_parameters, case.query, case.body))

        send()

    # Reads first, since the writes end the event and move the clock.
    for operation in sorted(operations, key=lambda each: (each.method.upper() != "GET", "clock" in each.path)):
        fuzz(operation)
    print(f"{len(statuses):,} requests to {len(operations)} operations, {statuses.count(200):,} of them carried out")
    assert not faults, "\n".join(f"{key}: {fault!r:.600}" for key, fault in faults.items())
    assert len(operations) > 60 and statuses.count(200) > len(statuses) / 5 and 401 not in statuses
