"""Deepframe's predictor: a continuous-bag-of-words network over paths (Guha et al., section III).

The vectors of the last few paths are joined and multiplied by a matrix. The path in the
dictionary whose vector is nearest to the product, by cosine, is the prediction, and that cosine
is the confidence. For a longer frame the window slides over the model's own predictions.
"""

from dataclasses import dataclass

import numpy as np

from atlaslab import progress
from atlaslab.checks import require_torch
from atlaslab.frames.grams import Grams
from atlaslab.frames.predictors.model import NO_FRAME, SILENT, Guesses, Model, Targets
from atlaslab.frames.stream import Piece, Stream

#: Paths that have a vector while training, unless the dictionary is larger.
VOCABULARY = 256
EXAMPLES = 20_000


class Cbow(Model):
    threshold = 0.5

    def __init__(
        self,
        targets: Targets,
        stream: Stream,
        grams: Grams,
        context: int = 3,
        vector: int = 10,
        dictionary: int = 20,
        epochs: int = 400,
        seed: int = 0,
    ) -> None:
        self.targets, self.context = targets, context
        common = np.argsort(-stream.counts, kind="stable")[: max(VOCABULARY, dictionary)]
        common = common[stream.counts[common] > 0]
        self.ids = stream.ids[common[:dictionary]]

        # Equal examples are merged and weighted, so every step of training sees the whole run.
        words = np.full(len(stream.ids), len(common))
        words[common] = np.arange(len(common))
        counts = grams.counts(context + 1)
        chosen = np.argsort(-counts, kind="stable")[: 10 * EXAMPLES]
        examples = words[grams.spell(context + 1, chosen)]
        usable = (examples[:, :-1] < dictionary).all(axis=1) & (examples[:, -1] < len(common))
        examples, counts = examples[usable][:EXAMPLES], counts[chosen][usable][:EXAMPLES]
        vectors, self.matrix, self.bias = _train(
            examples, counts, len(common), vector, epochs, seed
        )
        self.vectors = vectors[:dictionary]

        #: The share of its examples that it gets right, and the most that any model with this
        #: context and dictionary could. Training went well if they are close.
        total = max(int(counts.sum()), 1)
        right = self.continue_from(examples[:, :-1], 1)[0][:, 0] == examples[:, -1]
        contexts = np.unique(examples[:, :-1], axis=0, return_inverse=True)[1].ravel()
        best = np.zeros(len(examples), np.int64)
        np.maximum.at(best, contexts, counts * (examples[:, -1] < dictionary))
        self.fit, self.best_fit = int(counts[right].sum()) / total, int(best.sum()) / total

    def start(self, stream: Stream) -> "_Reader":
        place = {path: word for word, path in enumerate(self.ids.tolist())}
        words = np.array([place.get(path, -1) for path in stream.ids.tolist()], np.int32)
        frames = {
            tuple(place.get(path, -1) for path in row): rank
            for rank, row in enumerate(self.targets.ids.tolist())
        }
        return _Reader(self, words, frames, np.full(self.context, -1, np.int32))

    def continue_from(self, contexts: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """The next `length` words after each context, and the least confidence among them."""
        directions = _unit(self.vectors)
        confidence = np.ones(len(contexts), np.float32)
        for _ in range(length):
            joined = self.vectors[contexts[:, -self.context :]].reshape(-1, len(self.matrix))
            cosines = _unit(joined @ self.matrix + self.bias) @ directions.T
            confidence = np.minimum(confidence, cosines.max(axis=1))
            contexts = np.column_stack([contexts, cosines.argmax(axis=1)])
        return contexts[:, self.context :], confidence.clip(0, 1)


@dataclass
class _Reader:
    model: Cbow
    words: np.ndarray
    frames: dict[tuple[int, ...], int]
    before: np.ndarray

    def predict(self, piece: Piece) -> Guesses:
        import pandas as pd

        words = np.concatenate([self.before, self.words[piece.symbols[: piece.stop]]])
        self.before = words[piece.stop :]
        windows = np.lib.stride_tricks.sliding_window_view(words[:-1], len(self.before))
        # Each distinct context goes through the network once.
        codes = np.zeros(piece.stop, np.int64)
        for column in windows.T:
            codes, distinct = pd.factorize(codes * (len(self.model.ids) + 1) + column + 1)
        example = np.zeros(len(distinct), np.int64)
        example[codes] = np.arange(piece.stop)
        contexts = windows[example]
        known = (contexts >= 0).all(axis=1)
        frames = np.full(len(contexts), SILENT, np.int32)
        confidence = np.zeros(len(contexts), np.float32)
        following, confidence[known] = self.model.continue_from(
            contexts[known], self.model.targets.length
        )
        frames[known] = [self.frames.get(tuple(row), NO_FRAME) for row in following.tolist()]
        return Guesses(frames[codes], confidence[codes])


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)


def _train(
    examples: np.ndarray, counts: np.ndarray, vocabulary: int, size: int, epochs: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit the vectors, the matrix and its bias by cross-entropy over the cosines."""
    torch = require_torch('model="cbow"', 'use model="table", which does not')
    from torch.nn import functional

    random = torch.Generator().manual_seed(seed)
    width = (examples.shape[1] - 1) * size
    vectors = torch.randn(vocabulary, size, generator=random)
    matrix = torch.randn(width, size, generator=random) / width**0.5
    bias, sharpness = torch.zeros(size), torch.tensor(2.0)
    parameters = [each.requires_grad_() for each in (vectors, matrix, bias, sharpness)]
    contexts, following = torch.tensor(examples[:, :-1]), torch.tensor(examples[:, -1])
    weights = torch.tensor(counts / max(counts.sum(), 1), dtype=torch.float32)

    optimiser = torch.optim.Adam(parameters, lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the tensors are so small that more threads only wait for each other
    try:
        with progress.step("Training the network", epochs) as step, torch.enable_grad():
            for _ in range(epochs if len(examples) else 0):
                predicted = functional.embedding(contexts, vectors).flatten(1) @ matrix + bias
                cosines = functional.normalize(predicted) @ functional.normalize(vectors).T
                logits = sharpness.exp() * cosines
                losses = functional.cross_entropy(logits, following, reduction="none")
                # That only ranks the cosines. The right one must also be high, to be believed.
                losses = losses + 0.2 * (1 - cosines.gather(1, following[:, None])[:, 0])
                optimiser.zero_grad()
                (losses @ weights).backward()
                optimiser.step()
                schedule.step()
                step.advance()
    finally:
        torch.set_num_threads(threads)
    return vectors.detach().numpy(), matrix.detach().numpy(), bias.detach().numpy()
