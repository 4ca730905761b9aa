"""What the page shows of a session."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._report.templating import environment
from gabriq._text.spelling import tidy

from .session import Session

_DIGITS = "1234567890"
_LIKELIEST = 5
_CHART_POINTS = 200
_TEMPLATES = environment("gabriq._review")


class Choice(NamedTuple):
    key: str
    label: str
    vote: float


def shell(session: Session) -> str:
    return _TEMPLATES.get_template("page.html").render(session=session)


def style() -> str:
    sheets = "shared.css", "review.css"
    return "".join(_TEMPLATES.get_template(name).render() for name in sheets)


def view(session: Session, position: int | None, notice: str | None = None) -> str:
    """With the row at `position`, or else the end of the review."""
    review = session.audit._review
    is_wrong = review.is_wrong[list(session.book.found)]
    # The first sentence gives the counts, and the last the accuracy.
    verdict = session.audit._findings["labels"].sentences
    return _TEMPLATES.get_template("view.html").render(
        session=session,
        notice=notice,
        row=None if position is None else _row(session, position),
        last=_last(session),
        n_seen=len(is_wrong),
        n_wrong=int(is_wrong.sum()),
        outlook=verdict[1:-1] if review.answers else verdict[:-1],
        curve=_curve(np.append(0, np.cumsum(is_wrong))),
    )


def _row(session: Session, position: int) -> dict[str, Any]:
    audit, classes = session.audit, session.classes
    row = audit.rows.iloc[[position]]
    given, suggested = (
        int(audit.classes.index.get_indexer(pd.Index(row[name]))[0])
        for name in ("label", "suggested")
    )
    votes = audit._probabilities[[position]].toarray()[0]
    contents = session.contents.of(audit, position, audit.corrected)
    pictures = {
        member.position: [
            f"image/{member.position}/{column}"
            for column in session.pictures.columns
            if session.pictures.file(member.position, column)
        ]
        for member in [contents.row, *contents.neighbors]
    }
    return {
        "position": position,
        "contents": contents,
        "pictures": pictures if any(pictures.values()) else {},
        "given": None if given < 0 else classes[given],
        "suggested": None if suggested == given else classes[suggested],
        "doubt": row["doubt"].iat[0],
        "conflict": row["conflict"].iat[0],
        "choices": _choices(classes, votes),
    }


def _choices(classes: list[str], votes: NDArray[np.float64]) -> list[Choice]:
    """A class keeps its digit from row to row, as long as there is one for each."""
    if len(classes) > len(_DIGITS):
        likeliest = np.argsort(-votes, kind="stable")[:_LIKELIEST]
        classes, votes = [classes[code] for code in likeliest], votes[likeliest]
    elif set(own := [tidy(name) for name in classes]) <= set(_DIGITS):
        # Or the key 1 would pick the class 0.
        return list(map(Choice, own, classes, votes))
    return list(map(Choice, _DIGITS, classes, votes))


def _last(session: Session) -> dict[str, Any] | None:
    if (position := session.last_row()) is None:
        return None
    return {
        "position": position,
        "name": session.audit.rows.index[position],
        "answer": session.book.found.get(position),
        "is_changed": session.audit._review.is_changed[position],
    }


def _curve(found: NDArray[np.intp]) -> str:
    """The errors found after each answer, as the points of a line in a unit square."""
    seen = np.unique(np.linspace(0, len(found) - 1, _CHART_POINTS).round().astype(int))
    x, y = seen / max(seen[-1], 1), 1 - found[seen] / max(found[-1], 1)
    return " ".join(f"{a:.4f},{b:.4f}" for a, b in zip(x, y, strict=True))
