"""The seventeen tools: their parameters, and the checking of a call against them."""

from collections.abc import Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from rollout_core.envs.shop.refusal import Refusal
from rollout_core.envs.shop.shop import Shop

_REQUIRED = object()
_KIND_NAMES = ((str, "text"), (int, "a whole number"), (list, "a list"), (dict, "an object"))


class Parameter(NamedTuple):
    name: str
    kind: type = str
    default: Any = _REQUIRED
    limits: tuple[int, int] | None = None

    def __str__(self) -> str:
        if self.default is _REQUIRED:
            return self.name
        return f"{self.name}?" if self.default is None else f"{self.name}={self.default}"

    def read(self, args: Mapping[str, Any]) -> Any:
        value = args.get(self.name)
        if value is None:
            if self.default is _REQUIRED:
                raise Refusal(f"{self.name} is missing")
            return self.default
        if type(value) is not self.kind:
            raise Refusal(f"{self.name} must be {dict(_KIND_NAMES)[self.kind]}")
        if self.limits and isinstance(value, int) and not self.limits[0] <= value <= self.limits[1]:
            raise Refusal(f"{self.name} must lie between {self.limits[0]} and {self.limits[1]}")
        return value


class Tool(NamedTuple):
    method: str  # its path from a `Shop`
    parameters: tuple[Parameter, ...]
    summary: str


def _tool(method: str, summary: str, *parameters: Parameter | str) -> Tool:
    return Tool(method, tuple(Parameter(p) if isinstance(p, str) else p for p in parameters), summary)


def _top_k(default: int, most: int) -> Parameter:
    return Parameter("top_k", int, default, (1, most))


TOOLS: Mapping[str, Tool] = MappingProxyType(
    {
        "catalog.search": _tool(
            "search",
            "product cards, best match first",
            "query",
            Parameter("filters", dict, None),
            _top_k(20, 500),
        ),
        "catalog.rerank": _tool(
            "rerank",
            "the ids, most similar first",
            "query",
            Parameter("candidate_product_ids", list),
            _top_k(10, 100),
        ),
        "catalog.get_product": _tool("product", "one product in full", "product_id"),
        "catalog.get_variants": _tool("variants", "its variants", "product_id"),
        "cart.view": _tool("cart.view", "lines and totals"),
        "cart.add": _tool(
            "cart.add",
            "the cart",
            "product_id",
            Parameter("variant_id", str, None),
            Parameter("quantity", int, 1, (1, 999)),
        ),
        "cart.remove": _tool("cart.remove", "the cart", "line_id"),
        "cart.set_quantity": _tool(
            "cart.set_quantity", "the cart; 0 deletes", "line_id", Parameter("quantity", int, limits=(0, 999))
        ),
        "order.list": _tool(
            "orders.recent", "orders no older than days, 365 at most", Parameter("days", int, 30, (1, 365))
        ),
        "order.get_status": _tool("orders.status", "status, age and lines", "order_id"),
        "order.checkout": _tool(
            "checkout", "a new order; empties the cart", "shipping_address_id", "payment_method_id"
        ),
        "return.check_eligibility": _tool(
            "orders.check", "whether a line can go back", "order_id", "line_id"
        ),
        "return.initiate": _tool(
            "orders.initiate", "starts a return", "order_id", "line_id", "reason_code", "method"
        ),
        "return.exchange": _tool(
            "exchange",
            "starts a return with a replacement",
            "order_id",
            "line_id",
            "new_product_id",
            Parameter("new_variant_id", str, None),
        ),
        "policy.search": _tool("rulebook.search", "store rules, 20 at most", "query", _top_k(5, 20)),
        "user.get_visit_history": _tool("visit_history", "cards of recently viewed products"),
        "datetime.now": _tool("now", "today's date"),
    }
)


def call_tool(shop: Shop, name: str, args: Any) -> Any:
    """The tool's result, or a `Refusal`."""
    if name not in TOOLS:
        raise Refusal("there is no such tool")
    if not isinstance(args, dict):
        raise Refusal("args must be an object")
    tool = TOOLS[name]
    values = {parameter.name: parameter.read(args) for parameter in tool.parameters}
    if unknown := [key for key in args if key not in values]:
        raise Refusal(f"{name} has no argument {unknown[0]}")
    return attrgetter(tool.method)(shop)(**values)
