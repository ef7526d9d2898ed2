"""The encoder of the papers' codecs, which decodes each segment in order to measure its error."""

from vibzip.host.codecs.papers import PapersCodec
from vibzip.host.codecs.reconstruction import blocks_of
from vibzip.host.container.info import Info
from vibzip.host.encoding.assessment import Assessment, Finding
from vibzip.host.encoding.encoders import Conclusion, Encoder, Task, warn
from vibzip.host.encoding.options import Options
from vibzip.model.codecs import rle
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.dsp.blocks import to_blocks
from vibzip.model.metrics import Distortion, pooled_prdn
from vibzip.model.stream.description import Description
from vibzip.model.stream.scaling import to_counts
from vibzip.model.stream.segments import Segment, segment_length


class PapersEncoder(Encoder):
    model: MatrixModel

    def __init__(self, model: MatrixModel, description: Description, options: Options) -> None:
        super().__init__(model, description, options)
        reason = f"{model.geometry} has its quality fixed by training"
        options.refuse(reason, "prd", "snr", "bitrate", "block")
        self._codec = PapersCodec(model.geometry)
        self._assessments = [Assessment(n, description.rate, model) for n in description.names]

    def segment_length(self, channel: int) -> int:
        """A second even in a file, since each segment has one gain."""
        samples = self.description.rate * (self.options.segment or 1)
        return segment_length(min(samples, 1e9), self.model.geometry.block)

    def code(self, task: Task) -> bytes:
        values = self.channels[task.channel].samples[task.span.start : task.span.stop]
        counts, scaling = to_counts(values)
        blocks = to_blocks(counts[:, None], self.model.geometry.block)
        return scaling.to_bytes() + rle.pack(*self.model.encode(blocks))[0]

    def examine(self, segment: Segment) -> Finding:
        scaling, levels, _ = self._codec.levels(segment.content, segment.length)
        decoded = scaling.restore(blocks_of(self.model, levels).ravel()[: segment.length])
        original = self.channels[segment.channel].samples[segment.position :][: segment.length]
        return self._assessments[segment.channel].examine(original, decoded)

    def note(self, segment: Segment, finding: Finding) -> None:
        self._assessments[segment.channel].add(segment.position, finding)

    def distortions(self) -> list[Distortion]:
        return [assessment.distortion for assessment in self._assessments]

    def conclude(self, info: Info) -> Conclusion:
        for assessment in self._assessments:
            assessment.warn(pooled_prdn([assessment.distortion]))
        if count := info.saturated_blocks:
            warn(f"peaks far above those in training were flattened in {count} blocks")
        return Conclusion()
