"""Labels and scans as columns: `label.NAME`, `scan.NAME`, and `scan.NAME.CLASS` for each class."""

from collections.abc import Hashable, Mapping

from rollout_core.annotations import labels, scans, store
from rollout_core.annotations.names import LABEL_PREFIX, SCAN_PREFIX
from rollout_core.annotations.scans import Scan, ValueKind


class AnnotationColumns:
    """The catalog's provider. A store that cannot be read gives no columns, so that dumps still open."""

    def version(self) -> Hashable:
        try:
            return store.revision()
        except store.AnnotationStoreError as fault:
            return str(fault)

    def kinds(self) -> dict[str, ValueKind]:
        try:
            names, current = labels.label_names(), scans.current_scans()
        except store.AnnotationStoreError:
            return {}
        kinds: dict[str, ValueKind] = {LABEL_PREFIX + name: "flag" for name in names}
        for scan in current.values():
            kinds[scan.column] = scan.value_kind
            kinds |= {f"{scan.column}.{name}": "flag" for name in scan.definition.classes}
        return kinds

    def version_of(self, name: str) -> Hashable:
        """A scan's column may be large, and stays as it is while labels are given."""
        scan, _ = scan_behind(name)
        return (store.store_path(), scan, scans.count_of_values(scan)) if scan else self.version()

    def values(self, name: str) -> Mapping[str, float | str]:
        """By key. Yes is 1, and an episode without a value is absent."""
        if name.startswith(LABEL_PREFIX):
            return {
                key: float(yes) for key, yes in labels.label_values(name.removeprefix(LABEL_PREFIX)).items()
            }
        scan, class_name = scan_behind(name)
        values = scans.values_of(scan) if scan else {}
        return {key: float(value == class_name) for key, value in values.items()} if class_name else values


def scan_behind(column: str) -> tuple[Scan | None, str]:
    """The scan that gives a column, and the class that the column stands for, if any."""
    if not column.startswith(SCAN_PREFIX):
        return None, ""
    name, _, class_name = column.removeprefix(SCAN_PREFIX).partition(".")
    return scans.current_scans().get(name), class_name
