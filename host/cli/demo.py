"""A synthetic gearbox through the compiled gateware and back, with nothing to supply."""

from pathlib import Path

import numpy as np

from vibzip.host.decoding.reader import decode
from vibzip.host.encoding import Encoded, encode
from vibzip.host.gearbox import gearbox
from vibzip.host.output import replacing
from vibzip.model import synthetic

PLOT = "demo.png"


def demo(folder: Path) -> Encoded:
    """Leave demo.vibz and the plot in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    original, path = gearbox(seed=1), folder / "demo.vibz"
    result = encode(original, path, device="sim", verify=True, show_progress=True)
    title = f"Synthetic gearbox: {result.info.bits_per_sample:.2f} bits a sample at the UART, "
    title += f"PRD {result.info.prd:.1f}"
    _plot(original.samples[:, 0], decode(path).samples[:, 0], title, folder / PLOT)
    return result


def _plot(original: np.ndarray, decoded: np.ndarray, title: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from scipy import signal

    rate, shown = synthetic.RATE, slice(400)
    figure = Figure(figsize=(10, 8), layout="constrained")
    figure.suptitle(title)
    waveform, spectrum, envelope = figure.subplots(3)
    band = signal.butter(4, synthetic.RESONANCE_HZ * np.array([0.8, 1.2]), "bandpass", fs=rate)
    for samples, label, colour, width in (
        (original, "original", "0.65", 2.5),
        (decoded, "decoded", "C0", 0.9),
    ):
        style = {"label": label, "color": colour, "linewidth": width}
        waveform.plot(np.arange(len(samples))[shown] / rate * 1000, samples[shown], **style)
        hertz, power = signal.welch(samples, rate, nperseg=4096)
        spectrum.plot(hertz, 10 * np.log10(power), **style)
        outline = np.abs(signal.hilbert(signal.filtfilt(*band, samples)))
        hertz, power = signal.welch(outline, rate, nperseg=8192, scaling="spectrum")
        envelope.plot(hertz, np.sqrt(power), **style)
    envelope.axvline(synthetic.DEFECT_HZ, color="C3", linestyle=":", label="outer-race defect")
    waveform.set(title="Waveform", xlabel="ms", ylabel="g")
    spectrum.set(title="Spectrum", xlabel="Hz", ylabel="dB re 1 g²/Hz", xlim=(0, rate / 2))
    envelope.set(title="Envelope spectrum", xlabel="Hz", ylabel="g RMS", xlim=(0, 500))
    envelope.legend()
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=90)
