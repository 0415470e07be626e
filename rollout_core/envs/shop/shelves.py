"""The catalog as one request sees it: some products sold out, others planted. The catalog is left alone."""

from collections.abc import Iterable, Sequence
from random import Random

from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.catalog import ProductCatalog, Vector, cosine
from rollout_core.envs.shop.constraints import Constraint, meets_all
from rollout_core.envs.shop.products import Product, Variant, usual_variants


class Shelves:
    def __init__(self, catalog: ProductCatalog, settings: ShopSettings, rng: Random) -> None:
        self.catalog = catalog
        self.special_variants: dict[str, tuple[Variant, ...]] = {}
        self._settings = settings
        self._rng = rng
        self._luck = rng.randbytes(len(catalog.products))  # one draw per product, at the price of one call
        self._least_luck = 256 * settings.p_sold_out
        self._stock: dict[str, int] = {}
        self._planted: dict[str, Product] = {}
        self._planted_vectors: dict[str, Vector] = {}
        self._reserved: set[str] = set()
        self._swapped: set[str] = set()

    def get(self, product_id: str) -> Product | None:
        product = self._as_made(product_id)
        return None if product is None else self._with_stock(product)

    def __getitem__(self, product_id: str) -> Product:
        return self._with_stock(self._planted.get(product_id) or self.catalog.by_id[product_id])

    def in_stock(self, product_id: str) -> Product | None:
        product = self.get(product_id)
        return product if product and product.stock_qty else None

    def variants(self, product: Product) -> tuple[Variant, ...]:
        return self.special_variants.get(product.id) or usual_variants(product)

    def category(self, noun: str) -> list[Product]:
        return [self._with_stock(product) for product in self._of_kind(noun)]

    def qualifying(self, noun: str, constraints: Sequence[Constraint]) -> list[Product]:
        """The products of a category that are in stock and meet every constraint."""
        return list(map(self._with_stock, self._fitting(noun, constraints)))

    def prices(self, noun: str, constraints: Sequence[Constraint]) -> list[float]:
        """Of the `qualifying` products, the lowest first."""
        return sorted([product.price for product in self._fitting(noun, constraints)])

    def any_in_stock(self, noun: str, rng: Random) -> Product:
        return self._with_stock(rng.choice(self._fitting(noun, ())))

    def is_sold_out(self, noun: str) -> bool:
        return not any(map(self._quantity, self._of_kind(noun)))

    def set_stock(self, product_id: str, quantity: int) -> None:
        self._stock[product_id] = quantity

    def reserve(self, product_ids: Iterable[str]) -> None:
        """Keep planted products from taking these ids."""
        self._reserved.update(product_ids)

    def free_id(self) -> str:
        """A planted product takes over the id of a random other one, so that its id gives nothing away."""
        while (product_id := self._rng.choice(self.catalog.products).id) in self._reserved:
            pass
        self._reserved.add(product_id)
        return product_id

    def plant(self, product: Product) -> None:
        self._planted[product.id] = product

    def query_vector(self, query: str) -> Vector:
        """A query that is a product's id stands for that product."""
        product = self._as_made(query.strip())
        return self.vector(product) if product else self.catalog.text_vector(query)

    def vector(self, product: Product) -> Vector:
        if product.id not in self._planted:
            return self.catalog.product_vector(product)
        if product.id not in self._planted_vectors:
            self._planted_vectors[product.id] = self.catalog.product_vector(product)
        return self._planted_vectors[product.id]

    def search(self, query: str, filters: Sequence[Constraint], in_stock: bool, top_k: int) -> list[Product]:
        """Filters come first and admit products that share no word with the query, so none is missed."""
        vector = self.query_vector(query)
        scores = self.catalog.cosines(vector)
        for product in self._planted.values():
            scores.pop(product.id, None)
            if score := cosine(vector, self.vector(product)):
                scores[product.id] = score
        if filters:
            scores = {product_id: scores.get(product_id, 0.0) for product_id in self._matching(filters)}

        limit = min(top_k, self._settings.result_limit)
        hits: list[Product] = []
        for product_id in sorted(sorted(scores), key=scores.__getitem__, reverse=True):
            product = self[product_id]
            if product.stock_qty or not in_stock:
                hits.append(product)
                if len(hits) == limit:
                    break
        return list({hit.id: hit for hit in [*hits[:1], *map(self._maybe_swap, hits[1:])]}.values())

    def _maybe_swap(self, hit: Product) -> Product:
        """A product is hidden once at most, so a second search shows all that the first one hid."""
        if hit.id in self._swapped or self._rng.random() >= self._settings.p_swap:
            return hit
        self._swapped.add(hit.id)
        return self._with_stock(self._rng.choice(self._of_kind(hit.noun)))

    def _matching(self, filters: Sequence[Constraint]) -> list[str]:
        nouns = [value.lower().rpartition("/")[2] for attr, _, value in filters if attr == "cat"]
        candidates = self.catalog.by_noun.get(nouns[0]) if nouns else None
        unchanged = [p for p in candidates or self.catalog.products if p.id not in self._planted]
        return [p.id for p in (*unchanged, *self._planted.values()) if meets_all(p, filters)]

    def _fitting(self, noun: str, constraints: Sequence[Constraint]) -> list[Product]:
        products = self._of_kind(noun)
        for constraint in constraints:
            products = [p for p in products if constraint.allows(p.value(constraint.attr))]
        return list(filter(self._quantity, products))

    def _of_kind(self, noun: str) -> list[Product]:
        if not self._planted:
            return list(self.catalog.by_noun[noun])
        unchanged = [p for p in self.catalog.by_noun[noun] if p.id not in self._planted]
        return unchanged + [p for p in self._planted.values() if p.noun == noun]

    def _as_made(self, product_id: str) -> Product | None:
        return self._planted.get(product_id) or self.catalog.by_id.get(product_id)

    def _with_stock(self, product: Product) -> Product:
        quantity = self._quantity(product)
        return product if quantity == product.stock_qty else product._replace(stock_qty=quantity)

    def _quantity(self, product: Product) -> int:
        if product.id in self._stock:
            return self._stock[product.id]
        unlucky = self._luck[self.catalog.position[product.id]] < self._least_luck
        return 0 if unlucky else product.stock_qty
