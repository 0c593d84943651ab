"""A session of the python plugin, with a folder that it may write and one that it may read."""

import base64
import io
import textwrap

import pytest
from PIL import Image

from .bay import BUILD, Bay
from .client import text


class Session:
    def __init__(self, bay, settings="", has_folders=True):
        self.bay = bay
        self.work, self.library = bay.folder / "work", bay.folder / "library"
        self.work.mkdir()
        self.library.mkdir()
        folders = f"write = ['{self.work}']\nread = ['{self.library}']" if has_folders else ""
        self.client = bay.install("python", config=f"[plugins.python]\n{folders}\n{settings}").connect()

    def call(self, code):
        return self.client.call("python", code=textwrap.dedent(code))

    def ok(self, code):
        return self.client.ok("python", code=textwrap.dedent(code))

    def failure(self, code):
        return self.client.failure("python", code=textwrap.dedent(code))

    def images(self, code):
        """The images of a call that must succeed, and its text."""
        result = self.call(code)
        assert not result.get("isError"), result
        images = []
        for block in result["content"]:
            if block["type"] == "image":
                images.append(Image.open(io.BytesIO(base64.b64decode(block["data"]))))
                assert Image.MIME[images[-1].format] == block["mimeType"]
                images[-1].load()
        return images, text(result)


@pytest.fixture(scope="module")
def python_host(tmp_path_factory):
    bay = Bay(tmp_path_factory.mktemp("python"), BUILD / "test-cache")
    yield Session(bay)
    bay.close()


@pytest.fixture
def python(python_host):
    """A new session, in a host that the tests of one file share."""
    python_host.client.ok("python_reset")
    return python_host
