"""The page's server, which answers only the person who started it."""

import logging
import re
import secrets
import socket
from contextlib import suppress
from typing import Any, Self

from flask import Flask, Response, abort, jsonify, request, send_file
from waitress.server import create_server

from .pictures import MEDIA_TYPES
from .session import Session
from .view import shell, style, view

_LOOPBACK = "127.0.0.1"
# Any port, since a tunnel may bring the page to another one.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_LARGEST_REQUEST = 2**17
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """It takes its port at once, so that a busy one is known before the audit."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_server((_LOOPBACK, port))
        # In the path, since a cookie would go to every server on this computer.
        self._token = secrets.token_urlsafe(24)
        self.address = (
            f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/{self._token}/"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self, session: Session) -> None:
        """Until Ctrl-C."""
        # It would warn whenever the images of one row wait for each other.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(session, self._token)
        with suppress(KeyboardInterrupt):
            create_server(
                app, sockets=[self._socket], max_request_body_size=_LARGEST_REQUEST
            ).run()


def create_app(session: Session, token: str) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")

    @app.before_request
    def admit() -> None:
        host, given = request.headers.get("Host", ""), request.path.split("/")[1]
        origin = request.headers.get("Origin")
        is_own = origin == f"http://{host}" or (not origin and request.method == "GET")
        has_token = secrets.compare_digest(given.encode(), token.encode())
        if not (_OWN_HOST.fullmatch(host) and is_own and has_token):
            abort(403, "Open the address that gabriq review printed.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(ValueError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        return Response(str(error), 409, mimetype="text/plain")

    @app.get(f"/{token}/")
    def page() -> str:
        return shell(session)

    @app.get(f"/{token}/style.css")
    def sheet() -> Response:
        return Response(style(), mimetype="text/css")

    @app.get(f"/{token}/view")
    def current() -> str:
        with session.turn():
            return view(session, session.next_row())

    @app.get(f"/{token}/classes")
    def classes() -> Response:
        with session.turn():
            return jsonify(session.all_classes())

    @app.post(f"/{token}/act")
    def act() -> str:
        with session.turn():
            return _act(session, request.get_json())

    @app.get(f"/{token}/image/<int:row>/<int:column>")
    def image(row: int, column: int) -> Response:
        path = session.pictures.file(row, column) or abort(404)
        return send_file(path, MEDIA_TYPES[path.suffix.lower()])

    return app


def _act(session: Session, message: Any) -> str:
    rows, notice = range(len(session.audit.rows)), None
    match message:
        case {"action": "keep", "row": int(row)} if row in rows:
            notice = session.answer(row, None)
        case {"action": "label", "row": int(row), "label": str(label)} if row in rows:
            notice = session.answer(row, label)
        case {"action": "skip", "row": int(row)} if row in rows:
            session.skip(row)
        case {"action": "undo", "row": int(row)} if row in rows:
            session.undo(row)
            return view(session, row)
        case {"action": "revisit"}:
            session.skipped.clear()
        case _:
            abort(400)
    return view(session, session.next_row(), notice)
