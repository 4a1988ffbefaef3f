"""The backend of torch.compile, held to eager PyTorch. A fallback that a test does not expect is an error."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import lawloom

pytest.importorskip("torch_mlir")
torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

pytestmark = pytest.mark.filterwarnings("error::lawloom.FallbackWarning")


@pytest.fixture(autouse=True)
def fresh() -> Iterator[None]:
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def compiled(f: Any, **options: Any) -> Any:
    return torch.compile(f, backend="lawloom", options=options)


def agree(got: Any, want: Any) -> None:
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-5, check_stride=True, equal_nan=True)


def small_network() -> Any:
    network = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 4, 1))
    network(torch.randn(4, 3, 8, 8))  # gives the batch norm statistics
    return network.eval()


@pytest.mark.parametrize("freeze", [False, True])
def test_convolutions_in_either_memory_format(freeze: bool) -> None:
    model, x = small_network(), torch.randn(2, 3, 10, 10)
    fast = compiled(model, freeze=freeze)
    for given in (x, x.to(memory_format=torch.channels_last)):
        agree(fast(given), model(given))


def test_attention_with_a_row_that_is_all_masked() -> None:
    def block(x: Any, mask: Any) -> Any:
        q = F.layer_norm(x, [16]).view(2, 9, 2, 8).transpose(1, 2)
        return F.gelu(F.scaled_dot_product_attention(q, q, q, mask).transpose(1, 2).reshape(2, 9, 16))

    x, mask = torch.randn(2, 9, 16), torch.ones(9, 9, dtype=torch.bool).tril(-1)
    with torch.inference_mode():
        agree(compiled(block)(x, mask), block(x, mask))


def test_the_fused_encoder_layer() -> None:
    after = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True).eval()
    before = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, norm_first=True, activation="gelu").eval()
    for parameter in (*after.parameters(), *before.parameters()):
        parameter.normal_(0, 0.4)

    def f(x: Any, padding: Any, causal: Any) -> Any:
        return after(x, src_key_padding_mask=padding), before(x, causal)

    inputs = torch.randn(3, 3, 8), torch.arange(3) > torch.tensor([[2], [0], [1]]), torch.ones(3, 3, dtype=torch.bool).triu(1)
    agree(compiled(f)(*inputs), f(*inputs))


def test_what_torch_mlir_would_get_wrong() -> None:
    def taken(x: Any, long: Any) -> Any:
        y = x.flip(0)
        extremes = x.maximum(y), x.minimum(y), x.clamp(-1, 1), x.clamp(max=y), F.relu6(x)
        return *extremes, x.isfinite(), 1 / x, x**0.5, F.gelu(x, approximate="tanh"), long.sum()

    def left(x: Any, pixels: Any) -> Any:
        return x // 0.1, x.fmod(x * 1e-6), x.sort(), x.flip(0).topk(2), x.kthvalue(7), (x > 0).sort().values, pixels / 255, pixels.sum()

    x, long = torch.tensor([torch.nan, -torch.inf, 0, 1, 1.5, -2.5, 7]), torch.ones(1024, dtype=torch.bfloat16)
    torch.testing.assert_close(compiled(taken, drift="exact")(x, long), taken(x, long), equal_nan=True)
    pixels = torch.tensor([1, 200, 255], dtype=torch.uint8)
    with pytest.warns(lawloom.FallbackWarning):
        agree(compiled(left)(x, pixels), left(x, pixels))


def test_strides_aliases_and_writes_are_as_in_eager() -> None:
    def f(gaps: Any, repeats: Any, written: Any) -> Any:
        written[1:].mul_(gaps[1:])
        y = (gaps + repeats * torch.tensor([1.0, 2, 3])).t().exp()
        return y, y[1:, ::2], gaps.t()

    gaps, repeats = torch.randn(4, 7)[:, 1::2], torch.randn(3).expand(4, 3)
    ours, theirs = torch.ones(4, 3), torch.ones(4, 3)
    got = compiled(f)(gaps, repeats, ours)
    agree((got, ours), (f(gaps, repeats, theirs), theirs))
    assert got[1].data_ptr() == got[0][1:].data_ptr() and got[2].data_ptr() == gaps.data_ptr()


def test_shapes_beyond_the_limit_are_left_to_pytorch() -> None:
    def f(x: Any, y: Any) -> Any:
        return (x - 2 * y).sum(0) / x.shape[0]

    fast = torch.compile(f, backend="lawloom", dynamic=True, options={"max_shapes": 2})
    for rows in (3, 5, 3):
        x, y = torch.randn(2, rows, 4)
        agree(fast(x, y), f(x, y))
    x, y = torch.randn(2, 6, 4)
    with pytest.warns(lawloom.FallbackWarning, match="max_shapes"):
        agree(fast(x, y), f(x, y))


@pytest.mark.parametrize("freeze", [False, True])
def test_parameters_that_change_are_seen(freeze: bool) -> None:
    model, x = nn.Sequential(*(nn.Linear(4, 4) for _ in range(2))), torch.randn(3, 4)
    fast = compiled(model, freeze=freeze)
    changes = [
        lambda: None,
        lambda: model[0].weight.mul_(2),
        lambda: setattr(model[1].weight, "data", torch.randn(4, 4)),
        lambda: setattr(model[0], "bias", nn.Parameter(torch.randn(4))),
    ]
    if not freeze:
        changes.append(lambda: model[1].weight.data.add_(1))  # which leaves no trace in the parameter's version
    for change in changes:
        change()
        agree(fast(x), model(x))


def test_gradients_come_from_pytorch() -> None:
    model, x = nn.Linear(4, 2), torch.randn(3, 4)
    with torch.enable_grad(), pytest.warns(lawloom.FallbackWarning, match="no_grad"):
        compiled(model)(x).sum().backward()
    agree(model.weight.grad, x.sum(0).repeat(2, 1))


def test_only_the_ops_that_we_cannot_take_are_left(tmp_path: Path) -> None:
    def f(x: Any) -> Any:
        return (torch.special.i0e(x.exp()[1:]) + torch.rand(3, 4)).tanh()

    x = torch.randn(4, 4)
    state = torch.get_rng_state()
    with pytest.warns(lawloom.FallbackWarning) as caught:
        got = compiled(f, dump=tmp_path)(x)
    torch.set_rng_state(state)
    agree(got, f(x))
    assert sorted(re.findall(r"leaves (\w+)", " ".join(str(w.message) for w in caught))) == ["rand", "special_i0e"]
    assert sorted(op for path in tmp_path.iterdir() for op in re.findall(r"math\.(\w+)", path.read_text())) == ["exp", "tanh"]


def test_a_bad_index_raises_what_pytorch_raises() -> None:
    model = nn.Embedding(5, 3)
    fast = compiled(model)
    agree(fast(torch.tensor([4, 0])), model(torch.tensor([4, 0])))
    for index in (5, -1):
        with pytest.raises(IndexError):
            fast(torch.tensor([index, 0]))


def test_options_and_budgets_are_errors() -> None:
    x = torch.randn(64, 4096)
    with pytest.raises(Exception, match="no option 'drfit'"):
        compiled(lambda x: x + 1, drfit=0)(x)
    with pytest.raises(lawloom.Error, match="memory budget"):
        compiled(lambda x: x.softmax(1), memory=1)(x)
