"""The catalog that all episodes start from, with its TF-IDF index. It never changes once built."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from random import Random
from types import MappingProxyType

from rollout_core.envs.shop.products import Product, draw_product

Vector = Mapping[str, float]  # a weight per term, of unit length

_SIZE = 1000
_WORD = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


class ProductCatalog:
    def __init__(self, products: Iterable[Product]) -> None:
        self.products = tuple(products)
        self.by_id = MappingProxyType({product.id: product for product in self.products})
        self.position = MappingProxyType({product.id: n for n, product in enumerate(self.products)})
        self.available = tuple(product for product in self.products if product.stock_qty)
        self.mean_price = math.fsum(product.price for product in self.available) / len(self.available)
        self.by_noun = _grouped((product.noun, product) for product in self.products)

        holders = _grouped((term, product) for product in self.products for term in _terms_of(product))
        self._idf = {term: math.log(1 + len(self.products) / len(held)) for term, held in holders.items()}
        self._idf_of_new_term = math.log(1 + len(self.products))
        vectors = {product.id: self.product_vector(product) for product in self.products}
        self._postings = {
            term: tuple((product.id, vectors[product.id][term]) for product in held)
            for term, held in holders.items()
        }

    def text_vector(self, text: str) -> Vector:
        return self._vector(terms(text))

    def product_vector(self, product: Product) -> Vector:
        return self._vector(_terms_of(product))

    def cosines(self, query: Vector) -> dict[str, float]:
        """The cosine to `query` of each product that shares a term with it."""
        scores: dict[str, float] = {}
        for term, weight in query.items():
            for product_id, product_weight in self._postings.get(term, ()):
                scores[product_id] = scores.get(product_id, 0.0) + weight * product_weight
        return scores

    def _vector(self, distinct_terms: Iterable[str]) -> Vector:
        weights = {term: self._idf.get(term, self._idf_of_new_term) for term in distinct_terms}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}


@cache
def standard_catalog() -> ProductCatalog:
    rng = Random("catalog")
    return ProductCatalog(draw_product(number, rng) for number in range(_SIZE))


def cosine(query: Vector, other: Vector) -> float:
    return math.fsum([weight * other[term] for term, weight in query.items() if term in other])


def terms(text: str) -> tuple[str, ...]:
    """Distinct words in their order, without a final s, so that plurals match."""
    return tuple({word.removesuffix("s"): None for word in _WORD.findall(text.lower())})


def _terms_of(product: Product) -> tuple[str, ...]:
    described = [value for value in product.attrs.values() if isinstance(value, str)]
    return terms(" ".join([product.title, product.cat, product.store, *described]))


def _grouped(pairs: Iterable[tuple[str, Product]]) -> Mapping[str, tuple[Product, ...]]:
    groups: dict[str, list[Product]] = {}
    for key, product in pairs:
        groups.setdefault(key, []).append(product)
    return MappingProxyType({key: tuple(group) for key, group in groups.items()})
