from tests.support.annotations import empty_store

__all__ = ["empty_store"]
