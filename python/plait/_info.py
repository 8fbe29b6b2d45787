"""What the array API standard lets a program ask of a library."""

from typing import Any

from plait import _plait

STANDARD_TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


class NamespaceInfo:
    """The capabilities, devices and element types of the library."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        return tuple(_plait.devices())

    def default_dtypes(self, *, device: str | None = None) -> dict[str, Any]:
        return {
            kind: _plait.asarray(example, device=device).dtype
            for kind, example in [
                ("real floating", 0.0),
                ("complex floating", 0j),
                ("integral", 0),
                ("indexing", 0),
            ]
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, Any]:
        """The standard's own types, which leave out float16, bfloat16 and string."""
        types = {name: _plait.empty(0, name, device=device).dtype for name in STANDARD_TYPES}
        return {
            name: dtype
            for name, dtype in types.items()
            if kind is None or _plait.isdtype(dtype, kind)
        }
