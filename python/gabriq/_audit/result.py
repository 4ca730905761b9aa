"""The result of an audit, and its presentation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from os import PathLike
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._files import atomic_output
from gabriq._inputs.points import Points
from gabriq._prepare.frames import Table
from gabriq._text.names import shortened

from .checks import Finding
from .doubt import SUSPECT
from .reporting import REPORTING
from .review import Remaining, Review
from .review.answers import by_position
from .review.verdict import revised

_DENSE_CLASSES = 2000
_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit` found. Print it for a summary.

    Attributes
    ----------
    rows : DataFrame
        One row for each input row, in the same order and with the same index.

        - ``label``: as given.
        - ``quality``: the vote for the label, as a share of that and the vote for its
          strongest rival. Below 0.5 the other rows prefer another class. NaN for a
          row without a label.
        - ``doubt``: the estimated chance that the label is wrong. From 0.97 on, the
          verdict calls it near-certain.
        - ``suspect``: whether the doubt is above a half.
        - ``suggested``: the class that the other rows vote for.
        - ``neighbors``: for a row that is outvoted or has no label, the index values
          of up to five close rows with another label.
        - ``conflict``: whether a row that matches in every column used has another
          label.
        - ``reviewed``: whether the row was answered; only after `review`.
    columns : DataFrame
        Indexed by input column, but for the labels: its ``kind``, whether it is
        ``used``, the ``reason``, its share of the columns' ``importance`` to the vote,
        and whether it is a ``leak`` that gives the label away.
    classes : DataFrame
        Indexed by label: ``size``, mean ``quality``, ``flag_rate``, the class that it
        is most ``confused_with``, and the share of its vote that goes there,
        ``overlap``.
    accuracy : float
        The share of labels that the other rows predict: an estimate of the
        cross-validated accuracy that a good model reaches on the labels as given.
    baseline : float
        The accuracy of always predicting the largest class.
    verdict : str
        The findings in a few sentences.
    notes : tuple of str
        How the features were prepared, and what limits the findings.
    points : ndarray of shape (n_samples, n_prepared_features)
        The prepared features.
    neighbor_positions : ndarray of shape (n_samples, 5)
        The ``neighbors`` of every row as positions, padded with -1.
    """

    rows: pd.DataFrame
    columns: pd.DataFrame
    classes: pd.DataFrame
    accuracy: float
    baseline: float
    notes: tuple[str, ...]
    points: Points
    neighbor_positions: NDArray[Any]
    _findings: Mapping[str, Finding]
    _table: Table
    _probabilities: "csr_array[Any]"
    _overlap: "csr_array[Any]"
    _review: Review

    @property
    def verdict(self) -> str:
        return " ".join(self._sentences)

    @property
    def _sentences(self) -> list[str]:
        return [one for finding in self._findings.values() for one in finding.sentences]

    @property
    def suspects(self) -> pd.DataFrame:
        """The suspect rows, the most doubtful first."""
        suspects = self.rows[self.rows["suspect"]]
        return suspects.sort_values("doubt", ascending=False, kind="stable")

    def queue(self, n: int = 10) -> pd.DataFrame:
        """The ``n`` unreviewed rows most worth a look, as a slice of `rows`.

        Most are the rows of highest doubt. A few are drawn at random, and `remaining`
        rests on those. Rows without a label come last.
        """
        return self.rows.iloc[self._queue_positions(n)]

    def _queue_positions(self, n: int, skipped: Iterable[int] = ()) -> NDArray[np.intp]:
        if not isinstance(n, int | np.integer) or n < 0:
            raise ValueError(f"n must be a number of rows, such as 10, got {n!r}")
        return self._review.queue(int(n), skipped)

    def review(self, answers: "Mapping[Any, Any] | pd.Series") -> "Audit":
        """Return a new audit that has learnt from the true labels of some rows.

        Answers add up over calls, and a row's last one counts. Their order and their
        batches do not matter.

        Parameters
        ----------
        answers : dict or Series
            The right label for each index value. A row's own label confirms it. A
            class that is not yet in the data is allowed.

        Returns
        -------
        Audit
            With new ``doubt`` and ``suspect`` for every row. A reviewed row keeps its
            ``label`` and is no suspect; its doubt is 1 if it was changed, and else 0.
            A suspect whose label won the vote is ``suggested`` the runner-up.

        Examples
        --------
        >>> from gabriq import audit
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> y[10] = 2
        >>> audit(X, y).review({10: 0}).corrected[9:12].tolist()
        [0, 0, 0]
        """
        return self._review_positions(by_position(answers, self.rows.index))

    def _review_positions(self, answers: Mapping[int, Any]) -> "Audit":
        if not answers:
            return replace(self)
        review = self._review.with_answers(answers)
        basis = review.basis
        is_suspect = (review.doubt > SUSPECT) & ~review.is_answered
        needs_rival = is_suspect & (basis.suggested == basis.codes)
        suggested = np.where(needs_rival, basis.rivals, basis.suggested)
        rows = self.rows.assign(
            doubt=review.doubt,
            suspect=is_suspect,
            suggested=basis.classes.array.take(suggested),
            reviewed=review.is_answered,
        )
        n_flags = np.bincount(basis.codes[is_suspect], minlength=len(basis.classes))
        labels = revised(self._findings["labels"], review, is_suspect)
        return replace(
            self,
            rows=rows,
            classes=self.classes.assign(flag_rate=n_flags / self.classes["size"]),
            _findings={**self._findings, "labels": labels},
            _review=review,
        )

    @property
    def corrected(self) -> pd.Series:
        """The labels as they were given, with the reviewed answers put in."""
        return self._review.corrected()

    @property
    def remaining(self) -> Remaining:
        """The wrong labels among the unreviewed rows: ``estimate``, ``low``, ``high``.

        The 90% interval rests on the rows that `queue` draws at random. Until some of
        those are answered, it runs from none of the rows to all of them.
        """
        return self._review.remaining

    def _shown_rows(self, n_without_suspects: int) -> pd.DataFrame:
        """The suspects or, if there are none, the rows that come closest."""
        if self.rows["suspect"].any():
            return self.suspects
        unreviewed = self.rows[~self._review.is_answered]
        return unreviewed.dropna(subset="doubt").nlargest(n_without_suspects, "doubt")

    @cached_property
    def overlap(self) -> pd.DataFrame:
        """The mean vote that each label's rows (down) give to each class (across).

        Rows sum to 1. Beyond 2,000 classes the columns are sparse.
        """
        names = self.classes.index
        if len(names) <= _DENSE_CLASSES:
            return pd.DataFrame(self._overlap.toarray(), names, names.rename("vote"))
        columns = self._overlap.T.tocsr()
        sparse = pd.arrays.SparseArray
        frame = pd.DataFrame(
            {
                i: sparse(columns[[i]].toarray()[0], fill_value=0.0)
                for i in range(len(names))
            }
        )
        return frame.set_axis(names).set_axis(names.rename("vote"), axis=1)

    @cached_property
    def pred_probs(self) -> NDArray[np.float64]:
        """Out-of-sample class probabilities, with columns in the order of `classes`."""
        return self._probabilities.toarray()

    def to_html(
        self, path: str | PathLike[str] | None = None, *, contents: bool = True
    ) -> str:
        """Return the report as one self-contained page, and write it to ``path``.

        The page holds cells of the suspects and their neighbours, so share it only as
        you would the data. ``contents=False`` leaves them out.
        """
        with REPORTING:
            from gabriq._report import render  # It loads matplotlib.

            page = render(self, contents=contents)
        if path is not None:
            with atomic_output(path) as draft:
                draft.write_text(page, encoding="utf-8")
        return page

    def _tables(self) -> dict[str, pd.DataFrame]:
        classes = self.classes.sort_values("quality", kind="stable")
        rows = self._shown_rows(_SHOWN // 2)
        title = "Worst suspects" if rows["suspect"].any() else "Rows of highest doubt"
        shown = ["label", "doubt", "suggested", "neighbors"]
        shown = shown if any(rows["neighbors"]) else shown[:-1]
        heading = "Weakest classes" if len(classes) > _SHOWN else "Classes"
        tables = {heading: classes, title: rows[shown]}
        return {
            name: table.head(_SHOWN) for name, table in tables.items() if len(table)
        }

    def __repr__(self) -> str:
        parts = [fill(self.verdict, 88)]
        for title, table in self._tables().items():
            parts.append(f"{title}\n{_as_text(table).to_string()}")
        notes = (fill(note, 88, subsequent_indent="  ") for note in self.notes)
        return "\n\n".join([*parts, "\n".join(notes)])

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(self.verdict)}</p>"]
        for title, table in self._tables().items():
            parts.append(f"<h4>{title}</h4>{_as_text(table).to_html()}")
        parts += [f"<p><small>{escape(note)}</small></p>" for note in self.notes]
        # The classes keep a notebook from typesetting what stands between two $.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    shares = table.columns.intersection(["quality", "doubt", "flag_rate", "overlap"])
    text = table.map(_printable).assign(
        **{c: table[c].map("{:.3f}".format).array for c in shares}
    )
    return text.set_axis([*map(_printable, table.index)])


def _printable(value: object) -> str:
    """A cell as short text, in which a terminal finds no control codes."""
    if isinstance(value, tuple):
        return ", ".join(map(_printable, value))
    text = str(value)
    return shortened(text if text.isprintable() else repr(text))
