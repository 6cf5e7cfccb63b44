"""The exact softmax on a GPU, beside the same model in plain PyTorch."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.harness import Report, Result, data_path, timed

N_WORDS, N_COMPONENTS, WINDOW, BATCH_SIZE = 100_000, 100, 10, 16_384


def seconds_a_step(step: Callable[[], Any], n_steps: int = 30) -> float:
    import torch

    for _ in range(3):  # these compile
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(n_steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / n_steps


def plain_step(table: Any, bias: Any, contexts: Any, compiled: bool) -> Callable[[], None]:
    """Return a step of autograd in bfloat16, with its batch already on the GPU."""
    import torch
    from torch.nn import functional

    on_gpu = partial(torch.tensor, device="cuda")
    # Matrix units are several times slower on extents that are not aligned.
    padding = [(0, -extent % 64) for extent in table.shape]
    weights = on_gpu(np.pad(table, padding), requires_grad=True)
    bias = on_gpu(np.pad(bias, (0, len(weights) - len(bias)), constant_values=-1e4))
    bags = [contexts.symbols[a:b] for a, b in zip(contexts.starts, contexts.stops, strict=True)]
    words, targets = on_gpu(np.concatenate(bags)).long(), on_gpu(contexts.targets).long()
    offsets = on_gpu(np.cumsum([0, *map(len, bags[:-1])]))
    optimizer = torch.optim.Adam([weights], fused=True)

    def loss_of(means: Any) -> Any:
        logits = functional.linear(means.bfloat16(), weights.bfloat16(), bias.bfloat16())
        return functional.cross_entropy(logits, targets)

    loss = torch.compile(loss_of) if compiled else loss_of

    def step() -> None:
        optimizer.zero_grad()
        loss(functional.embedding_bag(words, weights, offsets)).backward()
        optimizer.step()

    return step


def steps(report: Report) -> None:
    """Time one step of Adam on a batch of words drawn by Zipf's law."""
    import torch

    from sklm._core.arrays import Ragged
    from sklm.embedding._neural.contexts import Contexts
    from sklm.embedding._neural.gpu import TorchSoftmax

    rng, unigrams = np.random.default_rng(0), 1 / np.arange(1, N_WORDS + 3)
    unigrams /= unigrams.sum()
    ids = rng.choice(len(unigrams), (BATCH_SIZE // 32, 31), p=unigrams).astype(np.int32)
    framed = Ragged.from_matrix(ids).framed([N_WORDS + 2], [N_WORDS])
    contexts = Contexts.of_every_target(framed, WINDOW)
    table = 0.3 * rng.standard_normal((N_WORDS + 3, N_COMPONENTS), np.float32)
    bias, weights = np.log(unigrams).astype(np.float32), np.ones(contexts.size, np.float32)

    def measured(step: Callable[[], Any]) -> Result:
        torch.cuda.reset_peak_memory_stats()
        return Result(seconds_a_step(step), peak_mb=torch.cuda.max_memory_allocated() / 1e6)

    solver = partial(TorchSoftmax, table, bias, WINDOW, BATCH_SIZE, "cuda")
    ours = measured(partial(solver().step, contexts, weights, 1e-3))
    eager, compiled = (measured(plain_step(table, bias, contexts, each)) for each in (False, True))
    report.compare("a step", "torch.compile", compiled, {"eager PyTorch": eager, "sklm": ours})
    report.at_least("a step, speed / torch.compile", compiled.seconds / ours.seconds, 1)


def whole_fit(report: Report) -> None:
    """Fit WikiText-2 with the defaults, and take the perplexity of its validation split."""
    from sklm import EmbeddingLanguageModel
    from sklm.io import read_text

    train, valid = (
        list(read_text(data_path(f"wikitext-2/{split}.txt.xz"))) for split in ("train", "valid")
    )
    results = {}
    for device in ("cpu", "cuda"):
        model = EmbeddingLanguageModel(tokenizer="whitespace", device=device, random_state=0)
        first, second = (timed(partial(model.fit, train))[0] for _ in range(2))
        print(f"The first fit on {device} took {first:.1f} s, for {model.n_iter_} passes.")
        results[device] = Result(second, model.perplexity(valid))
    report.compare("WikiText-2", "sampled, CPU", results["cpu"], {"exact, GPU": results["cuda"]})


def main() -> None:
    report = Report(__doc__)
    if not find_spec("torch"):
        print("Skipped, since PyTorch is not installed.")
        return
    import torch

    if not torch.cuda.is_available():
        print("Skipped, since PyTorch finds no GPU.")
        return
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    whole_fit(report)
    steps(report)
    report.show()
