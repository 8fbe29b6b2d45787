# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from plait._plait import Tensor
from plait._typing import PathLike, TensorLike

def read(path: PathLike, channels: int = 3) -> Tensor:
    """Reads a PNG or a JPEG as uint8 [height, width, channels], turned upright by its EXIF tag.
    `channels` is 1 for grey, 3 for RGB or 4 for RGBA; the file is converted to it. A damaged
    file is an error, and so is one of more than 2^28 pixels."""

def write(path: PathLike, pixels: TensorLike, overwrite: bool = True) -> None:
    """Writes uint8 [height, width] or [height, width, 1, 3 or 4] as PNG or JPEG, by the
    extension. JPEG is written at quality 95, and cannot hold 4 channels."""
