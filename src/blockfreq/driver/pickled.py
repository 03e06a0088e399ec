"""Options on their way to workers: packed once, and unpacked once by each."""

from __future__ import annotations

import pickle
import threading

from blockfreq.analysis.options import Options

# Profiles are read lazily and keep what they have read, so threads do not share one.
_opened = threading.local()


class PickledOptions:
    def __init__(self, settings: Options) -> None:
        self._packed = pickle.dumps(settings)

    def __len__(self) -> int:
        return len(self._packed)

    def open(self) -> Options:
        if getattr(_opened, "packed", None) != self._packed:
            _opened.settings = pickle.loads(self._packed)
            _opened.packed = self._packed
        settings: Options = _opened.settings
        return settings
