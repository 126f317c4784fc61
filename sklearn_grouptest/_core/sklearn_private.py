"""The package's only private imports from scikit-learn.

They are made on use, so that a release without them fails a kernel's check and nothing else.
"""

from typing import Any


def libsvm() -> Any:
    """The compiled module behind SVC."""
    from sklearn.svm import _libsvm

    return _libsvm
