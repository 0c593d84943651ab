"""The `files` plugin on one writable folder."""

import re

# The tests set this budget, so that none depends on the default.
BUDGET = 4000


class Files:
    def __init__(self, bay, budget=BUDGET):
        self.root = bay.home / "work"
        self.root.mkdir(exist_ok=True)
        config = '[plugins.files]\nprefix = false\nwrite = ["~/work"]\n'
        if budget:
            config += f'env.MAX_RESULT_BYTES = "{budget}"\n'
        self.client = bay.install("files", config=config).connect()

    def plant(self, contents):
        """Makes each file from its text or bytes, and the folders above it."""
        for name, content in contents.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def call(self, tool, /, **arguments):
        """The text of a call that must succeed, and its notes."""
        result = self.client.call(tool, **arguments)
        assert not result.get("isError") and "structuredContent" not in result, result
        text, *notes = (block["text"] for block in result["content"])
        return text, "\n".join(notes)

    def text(self, tool, /, **arguments):
        """The text of a call that must leave nothing out."""
        text, notes = self.call(tool, **arguments)
        assert notes == ""
        return text

    def failure(self, tool, /, **arguments):
        return self.client.failure(tool, **arguments)

    def pages(self, tool, /, **arguments):
        """The text of each call that it takes to get everything, by doing as the notes say."""
        pages = []
        while True:
            text, notes = self.call(tool, **arguments)
            pages.append(text)
            advice = re.search(r"(To read on, call read_text_file|repeat the call) with (.*)\.\]", notes)
            if not advice:
                return pages
            if advice[1] != "repeat the call":
                arguments = {"path": arguments["path"]}
            arguments |= advised_arguments(advice[2])

    def relative(self, text):
        """The lines of a result, without the folder's own path."""
        return text.replace(f"{self.root}/", "").splitlines()


def advised_arguments(advice):
    pairs = re.findall(r"(\w+)=([\w-]+)", advice)
    return {name: value if name == "encoding" else int(value) for name, value in pairs}
