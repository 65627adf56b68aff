"""How a metric is declared."""

from dataclasses import dataclass
from typing import Literal

Labels = tuple[str, ...]

PREFIX = "controlplane_"
ORIGIN_LABELS = ("node", "member")


@dataclass(frozen=True, eq=False)
class Metric:
    short_name: str
    type: Literal["counter", "gauge", "histogram"]
    help: str
    labels: Labels = ()
    buckets: tuple[float, ...] = ()
    exemplars: bool = False  # Each bucket shows the audit id of its latest request.
    # Label sets that exist from the start, so that their first event shows as an increase.
    closed: tuple[Labels, ...] = ()
    # How many label sets a member may have, and the label whose values are unbounded.
    cap: int = 16
    open_label: str = ""
    # Values of the first label for which a part of the cap is set aside.
    reserved: Labels = ()
    # Beyond the cap, only the first label becomes `other`, because alerts select on the rest. These are
    # the values that the rest can have.
    kept: tuple[Labels, ...] = ()
    per_member: bool = True
    # Further text for docs/metrics.md.
    note: str = ""

    @property
    def name(self) -> str:
        return PREFIX + self.short_name

    @property
    def all_labels(self) -> Labels:
        return ORIGIN_LABELS + self.labels if self.per_member else self.labels

    @property
    def subject(self) -> str:
        """The first word of its name. This is usually the component that the metric is about."""
        return self.short_name.partition("_")[0]
