"""A barista behind plain JSON. A request holds all that is known, so nothing is kept."""

from typing import Any

from dialogym import checks
from dialogym.benchmarks.serving.barista import TrainedBarista


def answer(barista: TrainedBarista, request: Any) -> dict[str, Any]:
    """How a visit stands after the request's `replies`: each a dict of values, "yes" or "no"."""
    if not isinstance(request, dict):
        raise checks.validation_error("a request", 'an object such as {"orders": []}', request)
    checks.known_keys("a request", request, ("orders", "times", "now", "replies"))
    if not isinstance(replies := request.get("replies", []), list):
        raise checks.validation_error("replies", "a list", replies)
    visit = barista.visit(request.get("orders", []), request.get("times"), request.get("now"))
    for reply in replies:
        if reply == "no":
            visit.decline()
        elif reply == "yes" or isinstance(reply, dict):
            visit.reply(None if reply == "yes" else reply)
        else:
            raise checks.validation_error("a reply", '"yes", "no" or an object of values', reply)
    prompt = visit.prompt and visit.prompt._asdict()
    return {"prompt": prompt, "order": visit.order, "skipped": visit.skipped}
