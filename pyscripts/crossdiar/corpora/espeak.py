"""Speech from the eSpeak NG library that espeakng-loader ships."""

import ctypes
from pathlib import Path

import espeakng_loader
import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import INT16_SCALE

_SYNCHRONOUS, _DO_NOT_EXIT, _BY_CHARACTER, _UTF8 = 2, 0x8000, 1, 1
_RATE, _PITCH, _RANGE = 1, 3, 4
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)


class Espeak:
    """The library has one global state, so only one thread of a process may speak at a time."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        self._data = Path(espeakng_loader.get_data_path())
        self.sample_rate: int = self._library.espeak_Initialize(_SYNCHRONOUS, 1000, bytes(self._data), _DO_NOT_EXIT)
        if self.sample_rate <= 0:
            raise CrossdiarError(f"{self._data}: eSpeak NG could not load its data")
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # of the breath noise, which else follows the clock
        self._pieces: list[np.ndarray] = []
        self._callback = _Callback(self._collect)

    def _collect(self, samples: ctypes._Pointer[ctypes.c_short], count: int, _events: int) -> int:
        if count > 0:
            self._pieces.append(np.ctypeslib.as_array(samples, (count,)).copy())
        return 0

    def variants(self) -> list[str]:
        return sorted(file.name for file in (self._data / "voices" / "!v").iterdir())

    def speak(self, text: str, voice: str, words_per_minute: int, pitch: int, pitch_range: int) -> np.ndarray:
        if self._library.espeak_SetVoiceByName(voice.encode()):
            raise CrossdiarError(f"{self._data}: eSpeak NG has no voice {voice}")
        for parameter, value in ((_RATE, words_per_minute), (_PITCH, pitch), (_RANGE, pitch_range)):
            self._library.espeak_SetParameter(parameter, value, 0)
        self._pieces.clear()
        self._library.espeak_SetSynthCallback(self._callback)  # another instance may have set its own, and be gone
        encoded = text.encode()
        self._library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, _BY_CHARACTER, 0, _UTF8, None, None)
        return np.concatenate(self._pieces) / np.float32(INT16_SCALE)
