"""A dump's images as small PNG files inside the page, so that showing one causes no request."""

import base64
import io
from collections.abc import Sequence

from rollout_core.episode import Image
from rollout_core.text import count_of, shorten
from rollout_core.transcript.markup import element, label

_MOST_IMAGES = 8  # in one message
_MOST_PIXELS = 2**26
_LONGEST_SIDE = 640  # pixels, as sent
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # for some others Pillow starts outside programs


def images_html(images: Sequence[Image]) -> str:
    parts = [_image_html(image) for image in images[:_MOST_IMAGES]]
    if len(images) > _MOST_IMAGES:
        parts.append(element("ep-note", f"and {count_of(len(images) - _MOST_IMAGES, 'more image')}"))
    return element("ep-images", *parts) if parts else ""


def _image_html(image: Image) -> str:
    try:
        data, (width, height) = _as_png(image)
    except Exception as error:  # Pillow's decoders raise many kinds
        cause = "it is damaged, or of an unknown format" if isinstance(error, OSError) else str(error)
        return element("ep-note", label(f"An image cannot be shown: {shorten(cause, 120)}."))
    source = "data:image/png;base64," + base64.b64encode(data).decode()
    return f'<img src="{source}" alt="image" title="{width} × {height} pixels">'


def _as_png(image: Image) -> tuple[bytes, tuple[int, int]]:
    import PIL.Image

    picture: PIL.Image.Image
    if image.mode is None or image.size is None:
        picture = PIL.Image.open(io.BytesIO(image.data), formats=_FORMATS)
        _check_size(picture.size)
    else:
        _check_size(image.size)
        picture = PIL.Image.frombytes(image.mode, image.size, image.data)
        if image.palette and image.mode in ("P", "PA"):
            picture.putpalette(image.palette)
    size, file = picture.size, io.BytesIO()
    picture = picture.convert("RGBA")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue(), size


def _check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > _MOST_PIXELS:
        raise ValueError(f"it claims {size[0]:,} × {size[1]:,} pixels")
