"""A training step of `paper` against stock layers, and the whole loop against those layers fed by lhotse."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.corpus import UTTERANCES, Corpus, make_corpus
from benchmarks.harness import Comparison, time_in_turn
from benchmarks.stock import StockEend, stock_loss, stock_step
from crossdiar.compute import choose_device
from crossdiar.config import Config, load_config
from crossdiar.core.allocator import keep_freed_memory
from crossdiar.models.eend import BsacEend
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.rendering import DryAudio, mix
from crossdiar.training.batches import SOURCE, Part, Stream
from crossdiar.training.corpora import RenderedMixtures
from crossdiar.training.loop import Trainer
from crossdiar.training.objective import DiarizationObjective
from crossdiar.training.processes import Processes
from crossdiar.training.runs import make_batches

# At the paper's 64 chunks, stock layers need more memory than a small machine has.
BATCH = {"cpu": 16, "cuda": 64}
STEPS = {"cpu": 1, "cuda": 20}
ROUNDS = 3
TARGET_RATE_SHARE = 0.55
MOST_DATA_SHARE = 0.15


def measure(work: Path, device_name: str) -> list[Comparison]:
    keep_freed_memory()  # as the command does
    device, corpus = choose_device(device_name), make_corpus(work)
    settings = [f"training.batch_size={BATCH[device.type]}", f"simulation.utterances=[{UTTERANCES}, {UTTERANCES}]"]
    config = load_config(["paper"], settings)
    plan_mixtures(work / "train", "train", 2000, config.simulation, corpus.banks)
    trainer = _trainer(config, work / "train", device)
    in_float32 = _trainer(load_config([], ["compute.precision=float32"], config), work / "train", device)
    parts = [_with_features(part, trainer) for part in trainer.batches[0]]
    features = torch.cat([part.inputs for part in parts if isinstance(part.inputs, torch.Tensor)])
    labels = torch.cat([part.labels for part in parts]).to(device)

    stock = StockEend(**config.model.model_dump()).to(device)
    stock.copy_weights(trainer.objective.get_submodule("network").state_dict())
    check = _same_loss(trainer, parts, stock, features, labels)
    optimizer = torch.optim.Adam(stock.parameters(), 1e-4)
    batches, steps, precision = iter(trainer.load()), STEPS[device.type], trainer.objective.precision
    float32_square = torch.randn(*[2048 if device.type == "cpu" else 8192] * 2, device=device)
    square = float32_square.to(precision)

    def repeated(job: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(steps):
                job()
            square[0, 0].item()  # waits for the GPU

        run()
        return run

    jobs = [
        lambda: trainer.step(parts),
        lambda: trainer.step(next(batches)),
        lambda: [_with_features(part, trainer) for part in next(batches)],
        lambda: in_float32.step(parts),
        lambda: stock_step(stock, optimizer, features, labels),
        lambda: [square @ square for _ in range(10)],
        lambda: [float32_square @ float32_square for _ in range(3)],
    ]
    timings = time_in_turn(*map(repeated, jobs), rounds=ROUNDS)
    step, whole, data, float32_step, stock_seconds, products, float32_products = (
        timing.seconds / steps for timing in timings
    )

    machine_rate, rate = 10 * 2 * len(square) ** 3 / products, _operations(config, features.shape) / step
    audio_seconds = features.shape[0] * features.shape[1] / 100
    details = {
        "precision": str(precision).removeprefix("torch."),
        "times_real_time": round(audio_seconds / step),
        "ratio_in_float32": round(stock_seconds / float32_step, 2),
        "gflops": round(rate / 1e9),
        "matrix_product_gflops": round(machine_rate / 1e9),
        "share_of_that_rate": round(rate / machine_rate, 3),
        "share_in_float32": round(rate * step / float32_step / (3 * 2 * len(square) ** 3 / float32_products), 3),
        "share_met": rate / machine_rate >= TARGET_RATE_SHARE,
    }
    # A CPU makes each batch between steps. A GPU's loaders work alongside, so there the cost is the difference.
    return [
        Comparison(
            f"Training step of paper, {len(features)} x 50 s", "stock layers", step, stock_seconds, 3, check, details
        ),
        _whole_loop(
            corpus, config, device, whole, data_share=data / whole if device.type == "cpu" else 1 - step / whole
        ),
    ]


def _trainer(config: Config, plans: Path, device: torch.device) -> Trainer:
    stream = Stream(RenderedMixtures(plans, config.features), SOURCE, config.training.batch_size, 500, seed=0)
    objective = DiarizationObjective(BsacEend(config.model, config.features.num_bins), config.features)
    settings = (config.training, config.compute, Processes(device))
    return Trainer(objective, make_batches(objective, [stream], *settings), *settings)


def _with_features(part: Part, trainer: Trainer) -> Part:
    assert isinstance(part.inputs, DryAudio) and part.lengths is None
    return part._replace(inputs=trainer.objective.fbank(mix(part.inputs, trainer.processes.device)), masks=None)


@torch.no_grad()
def _same_loss(
    trainer: Trainer, parts: list[Part], stock: StockEend, features: torch.Tensor, labels: torch.Tensor
) -> str:
    objective = trainer.objective.eval()
    ours = sum(objective(part).loss.item() for part in parts) / labels[:, :, 0].numel()
    theirs = stock_loss(stock.eval()(features), labels).item()
    objective.train(), stock.train()
    if abs(ours - theirs) > 0.01 * theirs:
        raise RuntimeError(f"with the same weights and batch, our loss is {ours} and that of stock layers {theirs}")
    return f"same weights and batch; losses {ours:.3f} and {theirs:.3f}"


def _operations(config: Config, shape: torch.Size) -> float:
    """Of the model as defined, and not of the larger products that we put in place of its convolutions.

    The backward pass counts as twice the forward one. PyTorch's counter overstates that of depthwise convolutions.
    """
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        StockEend(**config.model.model_dump())(torch.empty(shape))
    return 3 * counter.get_total_flops()


def _whole_loop(corpus: Corpus, config: Config, device: torch.device, seconds: float, data_share: float) -> Comparison:
    batch, steps, workers = config.training.batch_size, *((2, 1) if device.type == "cpu" else (12, 6))
    model = config.model.model_dump()
    peer = corpus.ask_lhotse(
        job="train", model=model, batch=batch, seconds=50, steps=steps, device=device.type, workers=workers
    )
    if peer["frames"] != steps * batch * 5000:
        raise RuntimeError(f"lhotse's batches held {peer['frames']} frames, not {steps * batch * 5000}")
    details = {
        "times_real_time": round(batch * 50 / seconds),
        "share_spent_on_data": round(data_share, 3),
        "share_met": data_share < MOST_DATA_SHARE,
    }
    job, check = "Pre-training with its data, a step", f"both render and train on {batch} x 50 s"
    return Comparison(job, "stock layers, lhotse", seconds, peer["seconds"] / steps, 3, check, details)
