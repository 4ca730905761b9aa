"""A person's answers on a table's labels: their file, and the way back to the rows."""

from .book import AnswerBook
from .file import Answer, answers_path, read_answers

__all__ = ["Answer", "AnswerBook", "answers_path", "read_answers"]
