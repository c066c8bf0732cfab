"""Paddings of which the taps read very little."""

import numpy as np

from conv import BORDERS, Call, check_gradients, check_transposed


class VastCall(Call):
    def algorithms(self):
        """An FFT would have to span the dilated filter."""
        return ["auto", "direct", "gemm"]


def sparse():
    """Held whole, the first two would take terabytes."""
    rng = np.random.default_rng(4)
    far = (300_000, 300_001)
    for border in BORDERS[1:]:
        for call in [
            Call(2, (5, 7), (3, 2), 2, 3, stride=(100_000, 99_999), pad=(far, far), border=border),
            VastCall(1, (6, 4), (3, 3), 3, 2, 2, dilation=(300_000, 299_999), pad=(far, far),
                     border=border, channels_first=True, outputs_first=True),
            Call(2, (4, 9, 11), (2, 3, 3), groups=3, stride=(7, 1, 2), dilation=(30, 1, 20),
                 pad=((40, 9), (1, 1), (25, 60)), border=border, dtype=np.float64),
        ]:
            check_gradients(rng, call)
            check_transposed(rng, call)
