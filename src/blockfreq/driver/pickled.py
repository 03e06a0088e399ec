"""Options on their way to workers: packed once, and unpacked once by each."""

from __future__ import annotations

import pickle
import threading

from blockfreq.analysis.options import Options

# Profiles are read lazily and keep what they have read, so threads do not share one.
_opened = threading.local()


class PickledOptions:
    def __init__(self, options: Options) -> None:
        self._packed = pickle.dumps(options)

    def __len__(self) -> int:
        return len(self._packed)

    def open(self) -> Options:
        if getattr(_opened, "packed", None) != self._packed:
            _opened.options = pickle.loads(self._packed)
            _opened.packed = self._packed
        options: Options = _opened.options
        return options
