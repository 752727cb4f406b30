"""Images to and from the bytes of a file."""

import io
from hashlib import sha256
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

# Formats that Pillow decodes itself: others, such as EPS, would start another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16"}
_SOURCE = "great_ai_source"


class _Source:
    """The file that an image was read from. A photo is several times larger as a PNG."""

    def __init__(self, image: "Image", data: bytes) -> None:
        self.pixels = _pixel_digest(image)
        self.data = data

    def __repr__(self) -> str:
        return self.pixels


def read_image(data: bytes) -> "Image":
    """Decode a whole image, so that a damaged one fails here and not inside the model."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if Image.MAX_IMAGE_PIXELS and image.width * image.height > Image.MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"the image has over {Image.MAX_IMAGE_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, EOFError):
        raise ValueError(f"not a whole image in one of {', '.join(_FORMATS)}") from None
    image.info[_SOURCE] = _Source(image, data)
    return image


def write_image(image: "Image") -> bytes:
    """The image as a file that gives back the same pixels."""
    source = image.info.get(_SOURCE)
    if isinstance(source, _Source) and source.pixels == _pixel_digest(image):
        return source.data
    file = io.BytesIO()
    if image.mode in _PNG_MODES:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "TIFF", compression="tiff_deflate")
    return file.getvalue()


def _pixel_digest(image: "Image") -> str:
    digest = sha256(repr((image.mode, image.size, image.getpalette())).encode())
    digest.update(image.tobytes())
    return digest.hexdigest()
