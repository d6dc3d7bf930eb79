"""The Jupyter server extension. It only tells the plug-in what is in the gallery."""

from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado.web import authenticated

from atlaslab import examples, lessons

EXAMPLES_FOLDER = "atlaslab-examples"


def gallery() -> dict[str, Any]:
    """The cards, each with the text of the file that it opens and the folder to copy that to."""

    def card(title: str, summary: str, folder: str, file: Path) -> dict[str, str]:
        text = file.read_text(encoding="utf-8")
        return {
            "title": title,
            "summary": summary,
            "folder": folder,
            "file": file.name,
            "text": text,
        }

    return {
        "lessons": [
            card(lesson.numbered, lesson.summary, lessons.FOLDER, lesson.path)
            for lesson in lessons.catalog()
        ],
        "examples": [
            card(example.path.name, example.description, EXAMPLES_FOLDER, example.path)
            for example in examples.catalog()
        ],
    }


class _GalleryHandler(APIHandler):
    auth_resource = "contents"

    @authenticated
    @authorized
    def get(self) -> None:
        self.finish(gallery())


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(app: ServerApp) -> None:
    route = url_path_join(app.base_url, "atlaslab", "gallery")
    app.web_app.add_handlers(".*$", [(route, _GalleryHandler)])
