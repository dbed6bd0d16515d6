"""The problems that are timed, and the bars that Outboard has to clear."""

from dataclasses import dataclass

COLD_START_BAR = 0.5  # of Devito's
CACHED_START_BAR = 0.050  # seconds
MEMORY_BAR = 1.15  # of the padded fields, for acoustic waves
IMPORT_BAR = 0.1  # seconds more than NumPy's
APPLY_BAR = 50e-6  # seconds, on a tiny grid


def joined(values: tuple[float, ...], separator: str = ",") -> str:
    return separator.join(map(str, values))


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, ...]
    steps: int
    order: int = 8
    bar: float | None = None  # times Devito's speed
    dtype: str = "float32"
    spacing: tuple[float, ...] = ()
    extra_term: bool = False
    has_yardstick: bool = False
    physics: str = "acoustic"

    def arguments(self) -> list[str]:
        return [
            f"shape={joined(self.shape)}",
            f"steps={self.steps}",
            f"order={self.order}",
            f"dtype={self.dtype}",
            f"spacing={joined(self.spacing)}",
            f"extra={int(self.extra_term)}",
        ]

    def __str__(self) -> str:
        parts = [
            self.physics,
            f"order {self.order}",
            joined(self.shape, " × "),
            f"{self.steps} steps",
        ]
        if self.dtype != "float32":
            parts.append(self.dtype)
        if self.spacing:
            parts.append(f"spacing {joined(self.spacing, ' × ')}")
        if self.extra_term:
            parts.append("an extra term")
        return ", ".join(parts)


GROUPS = {
    "main": [
        Case("cube", (512, 512, 512), 150, bar=1.8, has_yardstick=True),
        Case("order12", (389, 451, 533), 100, order=12, bar=1.5),
        Case("plane", (1681, 481), 3000, bar=1.8),
        Case("elastic", (240, 256, 272), 60, bar=1.7, physics="elastic"),
        Case("tti", (240, 256, 272), 60, bar=1.5, physics="tti"),
    ],
    "nearby": [
        Case("order4", (400, 400, 400), 100, order=4),
        Case("order16", (400, 400, 400), 100, order=16),
        Case("odd", (331, 419, 277), 100),
        Case("thin", (801, 801, 101), 100),
        Case("extra", (400, 400, 400), 100, extra_term=True),
        Case("float64", (352, 352, 352), 100, dtype="float64"),
        Case("unequal", (400, 400, 400), 100, spacing=(10, 12.5, 8)),
        Case("plane16", (1201, 997), 2000, order=16),
        Case("plane-large", (6001, 4001), 200),
        Case("elastic4", (251, 213, 301), 60, order=4, physics="elastic"),
        Case("elastic-damped", (240, 256, 272), 60, extra_term=True, physics="elastic"),
        Case("elastic-plane", (1681, 481), 1500, physics="elastic"),
        Case("tti12", (251, 213, 301), 40, order=12, physics="tti"),
        Case("tti-extra", (240, 256, 272), 60, extra_term=True, physics="tti"),
    ],
    # Too small to mean anything: they check the benchmark itself.
    "smoke": [
        Case("smoke3d", (37, 45, 50), 40, extra_term=True, spacing=(10, 12.5, 8)),
        Case("smoke2d", (101, 67), 200, order=4, dtype="float64"),
        Case("smoke-elastic", (24, 29, 35), 12, order=4, extra_term=True, physics="elastic"),
        Case("smoke-tti", (24, 29, 35), 12, extra_term=True, physics="tti"),
    ],
    # Only the import and the tiny apply, which every selection reports.
    "overheads": [],
}

SELECTIONS = GROUPS | {case.name: [case] for group in GROUPS.values() for case in group}
