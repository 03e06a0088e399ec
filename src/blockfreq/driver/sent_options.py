"""How options, which may hold a large profile, get to workers."""

from __future__ import annotations

import pickle
import threading
from typing import TypeAlias

from blockfreq.analysis.options import Options

# Profiles are read lazily and keep what they have read, so threads do not share one.
_opened = threading.local()


class PickledOptions:
    """They go with every task, for workers that may come and go. Each unpacks them once."""

    def __init__(self, options: Options) -> None:
        self._packed = pickle.dumps(options)
        self.size = len(self._packed)

    def open(self) -> Options:
        if getattr(_opened, "packed", None) != self._packed:
            _opened.options = pickle.loads(self._packed)
            _opened.packed = self._packed
        options: Options = _opened.options
        return options


class InstalledOptions:
    """Stands for those that a worker was given as it started. A fork shares their memory."""

    size = 0

    @staticmethod
    def install(options: Options) -> None:
        _opened.options, _opened.packed = options, None

    def open(self) -> Options:
        options: Options = _opened.options
        return options


SentOptions: TypeAlias = PickledOptions | InstalledOptions
