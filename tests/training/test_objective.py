import numpy as np
import pytest
import torch
import torch.nn.functional as F

from benchmarks.stock import stock_loss
from crossdiar.config import load_config
from crossdiar.training.batches import SOURCE, TARGET, Part, Stream, fit_speakers
from crossdiar.training.corpora import RenderedMixtures
from crossdiar.training.loop import Trainer
from crossdiar.training.losses import permutation_invariant_loss
from crossdiar.training.objective import DiarizationObjective
from crossdiar.training.optimizers import Muon, learning_rate
from crossdiar.training.processes import Processes
from crossdiar.training.runs import make_batches
from toys import untrained

POOLINGS = ["mean", "statistics", "attentive", "multi-head"]


def random_part(domain, chunks=2, frames=12, labelled=True):
    labels, weights = (torch.rand(chunks, frames, 2) > 0.5).float(), torch.full((chunks, frames), float(labelled))
    return Part(10 + torch.randn(chunks, 10 * frames, 80), None, labels, weights, None, domain)


def dann_objective(*settings):
    network, saved = untrained("model.dropout=0", *settings)
    return DiarizationObjective(network, saved.features, saved.adaptation).train()


@pytest.mark.parametrize("target_labels", [True, False])
@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_step_of_the_loop_is_equation_16(toy, pooling, target_labels):
    weight, rate = 0.3, 0.5
    objective = dann_objective(f"adaptation={{pooling: {pooling}, domain_weight: {weight}, domain_ramp: 0}}")
    network, head = objective.network, objective.domain_head
    parts = [random_part(SOURCE), random_part(TARGET, 3, labelled=target_labels)]

    # Both losses as the paper writes them, with no gradient reversal.
    encoded = network.encode(torch.cat([part.inputs for part in parts]))
    labelled = 5 if target_labels else 2
    loss_y = stock_loss(network.head(encoded[:labelled]), torch.cat([part.labels for part in parts])[:labelled])
    guesses = head.classifier(head.pooling(encoded, torch.ones(5, 12, dtype=torch.bool)))
    loss_d = F.cross_entropy(guesses, torch.tensor([0, 0, 1, 1, 1]))
    expected = {}
    for name, theta in objective.named_parameters():
        d_y, d_d = (
            torch.autograd.grad(loss, theta, retain_graph=True, materialize_grads=True)[0] for loss in (loss_y, loss_d)
        )
        gradient = (
            weight * d_d if name.startswith("domain_head") else d_y if "network.head" in name else d_y - weight * d_d
        )
        expected[name] = theta.detach() - rate * gradient

    config = toy.config(f"adaptation={{learning_rate: {rate}, warmup_steps: 0, gradient_clip: 1e9}}")
    stream = Stream(RenderedMixtures(toy.plans, config.features), SOURCE, 2, 12, 0)
    settings = (config.adaptation, config.compute, Processes(torch.device("cpu")))
    trainer = Trainer(objective, make_batches(objective, [stream], *settings), *settings)
    trainer.state.optimizers = [torch.optim.SGD(objective.parameters())]
    trainer.step(parts)
    torch.testing.assert_close(dict(objective.named_parameters()), expected, atol=2e-6, rtol=0)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_padding_and_speaker_order_change_neither_loss(pooling):
    objective, part = dann_objective(f"adaptation.pooling={pooling}"), random_part(TARGET)
    padded = part._replace(
        inputs=torch.cat([part.inputs, 99 * torch.randn(2, 70, 80)], dim=1),
        lengths=torch.tensor([120, 120]),
        labels=F.pad(part.labels, (0, 0, 0, 7), value=1),
        weights=F.pad(part.weights, (0, 7)),
    )
    reordered = part._replace(labels=torch.stack([part.labels[0].flip(1), part.labels[1]]))
    for changed in padded, reordered:
        torch.testing.assert_close(objective(changed)[:2], objective(part)[:2], atol=1e-4, rtol=0)


@pytest.mark.parametrize("case", ["a speaker who never talks", "no speech", "digital silence", "no labels"])
def test_empty_batches_give_finite_losses_and_gradients(case):
    objective, part = dann_objective(), random_part(SOURCE, labelled=case != "no labels")
    part.labels[:, :, 0 if case != "a speaker who never talks" else 1 :] = 0
    if case == "digital silence":
        part.inputs.fill_(-15.9)
    sums = objective(part)
    (sums.loss + sums.domain_loss).backward()
    assert torch.stack(sums).isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in objective.parameters())


@pytest.mark.parametrize("speakers", [1, 2, 4, 6])
def test_loss_is_the_least_over_all_speaker_orders(speakers):
    torch.manual_seed(speakers)
    logits, labels = 3 * torch.randn(4, 30, speakers), (torch.rand(4, 30, speakers) > 0.6).float()
    loss = permutation_invariant_loss(logits, labels, torch.ones(4, 30)) / 120
    assert loss.item() == pytest.approx(stock_loss(logits, labels).item(), rel=1e-5)


def test_of_five_speakers_the_two_who_talk_most_stay_and_the_others_frames_go():
    talking = np.zeros((20, 5), bool)
    talking[0, 0] = talking[1:8, 1] = talking[7:9, 2] = talking[10:18, 3] = talking[19, 4] = True
    labels, labelled = fit_speakers(talking, np.ones(20, bool), 2)
    assert np.array_equal(labels, talking[:, [3, 1]])
    assert np.flatnonzero(~labelled).tolist() == [0, 7, 8, 19]


def test_the_papers_schedules():
    config = load_config(["paper"])
    for step in 1, 1000, 25_000, 200_000:
        noam = 256**-0.5 * min(step**-0.5, step * 25_000**-1.5)
        assert learning_rate(config.training, step - 1, 3000) == pytest.approx(noam, rel=0.001)
    by_epoch = {1: 1e-4, 5: 1e-4, 6: 1e-5, 10: 1e-5, 11: 1e-6, 30: 1e-6, 31: 1e-7, 40: 1e-7, 41: 1e-8, 100: 1e-8}
    for epoch, rate in by_epoch.items():
        assert learning_rate(config.adaptation, epoch * 7 - 1, 7) == pytest.approx(rate, rel=1e-9, abs=0)
    assert config.adaptation.epochs == 100


def test_batched_muon_follows_torchs():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.zeros(shape)) for shape in [(16, 32), (16, 32), (48, 16)]]
    theirs = [torch.nn.Parameter(matrix.detach().clone()) for matrix in ours]
    optimizers = Muon(ours, 0.1, torch.float32), torch.optim.Muon(theirs, 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for group in optimizers[0].param_groups:
        group["lr"] = 0.1
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).norm() < 0.03 * b.norm()  # torch's works in bfloat16
