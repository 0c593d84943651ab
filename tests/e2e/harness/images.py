"""Real images for the plugins that give them to a model."""

import io

from PIL import Image


def image(kind, size=(40, 30), **options):
    file = io.BytesIO()
    Image.effect_noise(size, 60).save(file, kind, **options)
    return file.getvalue()
