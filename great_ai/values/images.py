"""Images to and from the bytes of a file."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

# Formats that Pillow decodes itself: others, such as EPS, would start another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP")
_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16"}
_SOURCE = "great_ai_source"


class _Source:
    """The file that an image was read from. A photo is several times larger as a PNG."""

    def __init__(self, data: bytes, pixels: str | None = None) -> None:
        self.data = data
        self._pixels = pixels

    def shows(self, image: "Image") -> bool:
        """Whether the image is still what the file holds."""
        if self._pixels is None:
            try:
                self._pixels = read_image(self.data).info[_SOURCE]._pixels
            except ValueError:
                return False
        return self._pixels == _pixel_digest(image)

    def __repr__(self) -> str:
        return sha256(self.data).hexdigest()


def read_image(data: bytes) -> "Image":
    """Decode a whole image, so that a damaged one fails here and not inside the model."""
    image = open_image(data)
    with _refusing():
        image.load()
    image.info[_SOURCE] = _Source(data, _pixel_digest(image))
    return image


def open_image(data: bytes) -> "Image":
    """An image that is decoded when it is first used. Until then it takes only its file's room."""
    from PIL import Image

    with _refusing():
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if Image.MAX_IMAGE_PIXELS and image.width * image.height > Image.MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
    image.info[_SOURCE] = _Source(data)
    return image


@contextmanager
def _refusing() -> Iterator[None]:
    from PIL import Image

    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"the image has over {Image.MAX_IMAGE_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, EOFError):
        raise ValueError(f"not a whole image in one of {', '.join(_FORMATS)}") from None


def copy_image(image: "Image") -> "Image":
    """Pillow's own copy forgets the file that the image was opened from."""
    source = _source_of(image)
    twin = image.copy()
    if source is not None:
        twin.info[_SOURCE] = source
    return twin


def write_image(image: "Image") -> bytes:
    """The image as a file that gives back the same pixels."""
    source = _source_of(image)
    if source is not None and source.shows(image):
        return source.data
    file = io.BytesIO()
    if image.mode in _PNG_MODES:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "TIFF", compression="tiff_deflate")
    return file.getvalue()


def _source_of(image: "Image") -> _Source | None:
    source = image.info.get(_SOURCE)
    if isinstance(source, _Source):
        return source
    # Other formats are about as large as the PNG that takes their place, or have several frames.
    if image.format not in _LOSSY_FORMATS:
        return None
    stream = getattr(image, "fp", None)
    path = Path(os.fsdecode(getattr(image, "filename", "")))
    with suppress(OSError, ValueError):  # the file has been deleted, or the stream closed
        if stream is not None:  # Pillow lets go of it once it has decoded the image
            position = stream.tell()
            stream.seek(0)
            data = stream.read()
            stream.seek(position)
            return _Source(data)
        if path.is_file():
            return _Source(path.read_bytes())
    return None


def _pixel_digest(image: "Image") -> str:
    digest = sha256(repr((image.mode, image.size, image.getpalette())).encode())
    digest.update(image.tobytes())
    return digest.hexdigest()
