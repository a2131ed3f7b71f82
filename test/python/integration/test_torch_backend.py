"""`torch.compile(backend="jagged")` on models that know nothing of us."""

import math
from importlib.metadata import entry_points

import fbgemm_gpu  # noqa: F401
import jagged.torch as jt
import pytest
import torch
import transformers
from jagged.torch._import.backend import compile_graph, replace_regions
from padded_models import DIN, HSTU, Encoder, JaggedHSTU, SASRec, mask_of
from torch.nn import functional as F

LENGTHS = torch.tensor([3, 7, 0, 1, 5])
MASK = mask_of(LENGTHS, 7)
X = torch.randn(5, 7, 16, generator=torch.Generator().manual_seed(0))
CASES = {
    "SASRec": (SASRec, torch.arange(1, 36).view(5, 7) * MASK.flip(1)),
    "HSTU": (HSTU, X, LENGTHS),
    "cut rows": (JaggedHSTU, X.flatten(0, 1)[:20], torch.tensor([3, 11, 0, 1, 5])),
    "DIN": (DIN, X, LENGTHS, X[:, 0]),
    "two masks": (lambda: Encoder(is_causal=True), X, MASK.flip(1).long(), MASK),
}


@pytest.fixture(autouse=True)
def _afresh():
    torch.compiler.reset()
    torch.manual_seed(0)


class Spy:
    """Our back end without Inductor."""

    def __init__(self, model, **options):
        self.regions = []
        self.call = torch.compile(model, backend=self.compile, **options)

    def compile(self, module, _):
        nodes = replace_regions(module).graph.nodes
        self.regions.append(sum("unpadded" in str(node.target) for node in nodes))
        return module


def assert_same(call, model, arguments, leaves):
    found, expected = call(*arguments), model(*arguments)
    torch.testing.assert_close(found, expected)
    assert found.stride() == expected.stride()
    gradients = [torch.autograd.grad(y.sin().sum(), leaves) for y in (found, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients(name):
    make, *arguments = CASES[name]
    spy = Spy(model := make())
    assert_same(spy.call, model, arguments, list(model.parameters()))
    assert spy.regions == [1]


def test_new_sizes_compile_no_more_often_than_without_us():
    spy = Spy(model := HSTU())
    with torch.no_grad():
        for rows, length in (5, 7), (4, 6), (3, 5), (2, 7):
            arguments = X[:rows, :length].contiguous(), LENGTHS[:rows].clone()
            torch.testing.assert_close(spy.call(*arguments), model(*arguments))
    assert spy.regions == [1, 1]


def test_empty_values_stay_with_pytorch():
    def model(values, weight):
        y = jt.to_dense(jt.from_lengths(values, LENGTHS * 0), 7)
        return torch.where(MASK[..., None], (y @ weight + 1).tanh(), 0)

    arguments = torch.empty(0, 16), X[0].T
    torch.testing.assert_close(Spy(model).call(*arguments), model(*arguments))


def test_the_back_end_needs_no_import_of_ours():
    (point,) = entry_points(group="torch_dynamo_backends", name="jagged")
    assert point.load() is compile_graph


def test_minilm_loses_all_its_padding():
    bert = transformers.AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", num_hidden_layers=2
    )

    def embed(ids, mask):
        return (bert(ids, mask).last_hidden_state * mask[..., None]).sum(1)

    arguments = torch.randint(1, 999, MASK.shape), MASK.long()
    with torch.no_grad():
        (line,) = jt.explain_unpadding(embed, *arguments).splitlines()
    assert "16 of 35 cells are computed, so 54% are not" in line


def pool(x):
    return (x * MASK[..., None]).sum(1)


def test_the_report_says_what_stays_and_why():
    weight = torch.randn(16, 16)

    def model(x):
        early = torch.fft.rfft(x @ weight, dim=1).abs().mean(1, True)
        return pool((x @ weight).cumsum(1) @ weight + early)

    report = jt.explain_unpadding(model, X)
    assert "test_torch_backend.py" in report
    assert "16 of 35 cells" in report
    assert "fft_rfft stays with PyTorch" in report
    assert "cumsum stays padded: it mixes the cells along a padded axis" in report


def test_the_report_names_only_the_models_own_ops():
    tokens, weight = torch.nn.Embedding(9, 16, padding_idx=0), torch.randn(16, 16)

    def model(ids):
        return pool(F.dropout(tokens(ids) @ weight, 0.25))

    (line,) = jt.explain_unpadding(model, MASK.long()).splitlines()
    assert "16 of 35 cells" in line
    report = jt.explain_unpadding(lambda ids: model(ids) + tokens.weight.detach()[0], MASK.long())
    assert report.count("detach stays with PyTorch") == 1


def test_each_report_is_made_anew_and_leaves_the_users_code_compiled():
    class Model(torch.nn.Linear):
        def forward(self, x, mask):
            torch._dynamo.graph_break()
            return (super().forward(x) * mask[..., None]).sum(1)

    spy = Spy(model := Model(16, 4))
    spy.call(X, MASK)
    with torch._dynamo.config.patch(recompile_limit=2):
        for own, width in (model, 7), (model, 7), (model, 6), (Model(16, 2), 5), (model, 4):
            mask = MASK[:, :width]
            report = jt.explain_unpadding(own, X[:, :width], mask)
            assert f"{mask.sum()} of {mask.numel()} cells" in report
        spy.call(X, MASK)
        spy.call(X[:3], MASK[:3])
    assert spy.regions == [1, 1]


def changes_a_view(x, weight):
    y = x @ weight
    y[:, 0] += 1
    return pool(y @ weight)


def changes_it_and_then_a_view(x, weight):
    y = x @ weight
    y += 1
    view = y.view(5, 7, 2, 8)
    y *= 2
    y[..., :2].mul_(3)
    return pool(view.flatten(2))


def changes_an_alias(x, weight):
    own, y = x * 2, x @ weight
    alias = own.to(y)
    pooled = pool(y + alias)
    alias += 1
    return pooled + own.sum(1)


def has_kinks(x, weight):
    y = (x * (x[..., :1] > 0)) @ weight
    return pool(F.normalize(y, dim=-1) * 1e-12 + y.std(-1, keepdim=True) + F.elu(y * 100) / 100)


def maps_over_rows(x, weight):
    return pool(torch.vmap(lambda row: row @ weight)(x))


def stops_a_gradient(x, weight):
    with torch.no_grad():
        scale = (x @ weight).abs()
    return pool((x @ weight.detach() * scale) @ weight)


def clamps_unseen_by_autograd(x, weight):
    y = x @ weight * 2
    with torch.no_grad():
        y.clamp_(-1, 1)
        y += x
    return pool(y @ weight)


def clamps_the_data(x, weight):
    y = x @ weight * 2
    y.data.clamp_(-1, 1)
    return pool((y + (x @ weight).data) @ weight)


def adds_to_what_is_detached(x, weight):
    y = (x @ weight).detach()
    y += x
    return pool(y @ weight)


def returns_it_transposed(x, weight):
    return ((x @ weight).transpose(0, 1) * MASK.T[..., None]).transpose(0, 1).view(35, 16)


def learns_a_factor_that_is_zero(x, weight):
    return ((x @ weight) * (weight[:5, :7] * MASK - weight[:5, :7].detach())[..., None]).sum(1)


def uses_the_padding_too(x, weight):
    return pool(y := x @ weight) + y.mean(1)


@pytest.mark.parametrize(
    ("model", "regions"),
    [
        (changes_a_view, 1),
        (changes_it_and_then_a_view, 0),
        (changes_an_alias, 1),
        (has_kinks, 1),
        (maps_over_rows, 0),
        (stops_a_gradient, 1),
        (clamps_unseen_by_autograd, 1),
        (clamps_the_data, 1),
        (adds_to_what_is_detached, 1),
        (returns_it_transposed, 1),
        (learns_a_factor_that_is_zero, 0),
        (uses_the_padding_too, 0),
    ],
)
def test_what_pytorch_alone_knows_is_kept(model, regions):
    arguments = X.clone().requires_grad_(), torch.randn(16, 16).div(4).requires_grad_()
    spy = Spy(model)
    assert_same(spy.call, model, arguments, arguments)
    assert spy.regions == [regions]


WRITES = {
    "foreach": lambda x, mean, var: torch._foreach_mul_([var, mean], 0.5),
    "lerp": lambda x, mean, var: torch._foreach_lerp_([mean], [x[0, 0]], 0.5),
    "batch norm": lambda x, mean, var: F.batch_norm(x[:, 0], mean, var, training=True),
    "instance norm": lambda x, mean, var: F.instance_norm(x.mT, mean, var),
    "out": lambda x, mean, var: torch.cumprod(var * 1.1, 0, out=mean),
    "function": lambda x, mean, var: torch.relu_(mean),
    "data": lambda x, mean, var: mean.data.mul_(2),
    "new data": lambda x, mean, var: setattr(mean, "data", var * 2),
    "max_norm": lambda x, mean, var: F.embedding(LENGTHS * 0, mean[None], max_norm=1.0),
}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("name", WRITES)
def test_a_read_stays_before_a_write(name, mode):
    def model(x, mean, var):
        y = (x - mean) @ X[:3].flatten(0, 1)[:16]
        WRITES[name](x, mean, var)
        return pool(y), mean, var

    with mode():
        found, expected = (f(X, X[0, 0].clone(), torch.ones(16)) for f in (Spy(model).call, model))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    "change",
    [torch.Tensor.detach_, lambda y: y.transpose_(0, 1), lambda y: y.unsqueeze_(0)],
    ids=["detach_", "transpose_", "unsqueeze_"],
)
def test_a_tensor_is_read_as_it_was(change):
    def model(mask, weight):
        factor = mask.roll(7, 1)
        pooled = (X @ weight * factor[..., None]).sum(1)
        return pooled + change(factor).sum()

    arguments = MASK.float().requires_grad_(), torch.randn(16, 16)
    assert_same(Spy(model).call, model, arguments, arguments[0])


def test_an_op_that_only_reads_ends_no_region():
    def model(x, weight, mean):
        y = x @ weight
        other = F.batch_norm(x[:, 0], mean, mean.exp()).sort().values
        return pool(y) + other

    spy, arguments = Spy(model), (X, torch.randn(16, 16), X[0, 0].clone())
    torch.testing.assert_close(spy.call(*arguments), model(*arguments))
    assert spy.regions == [1]


def draw_ties(*shape):
    return torch.randint(3, shape).float().requires_grad_()


def test_clamp_at_its_bounds():
    def model(x, low, high, number):
        y = x @ torch.eye(16)
        parts = y.clamp(low, high), y.clamp(number), y.clamp_max(number), y.clamp(x.shape[0] - 4)
        return pool(sum(parts) / 4)

    leaves = draw_ties(5, 7, 16), draw_ties(16), draw_ties(16)
    spy = Spy(model, dynamic=True)
    assert_same(spy.call, model, (*leaves, 1.0), leaves)
    assert spy.regions == [1]


@pytest.mark.parametrize("extreme", [torch.amax, torch.amin])
@pytest.mark.parametrize("axes", [(2, 3), (-1, 2, 3), (2, 4)])
def test_ties_over_several_axes_share_alike(extreme, axes):
    def model(x):
        y = (x @ torch.eye(16)).unflatten(2, (2, 2, 4))
        return pool(extreme(y, axes, True).flatten(2))

    spy, x = Spy(model), draw_ties(5, 7, 16)
    assert_same(spy.call, model, [x], x)
    assert spy.regions == [1]


LABELS = torch.arange(35).view(5, 7) % 16
WEIGHTS = torch.linspace(0.5, 2, 16)
binary_loss = F.binary_cross_entropy_with_logits


def ignore(labels, mask):
    return labels.masked_fill(~mask, -100)


LOSSES = {
    "binary": lambda y, t, m: (binary_loss(y[..., 0], t / 16, reduction="none") * m).sum(),
    "binary weights": lambda y, t, m: binary_loss(
        y, y.flip(2).sigmoid(), m[..., None].float(), pos_weight=WEIGHTS
    ),
    "logsigmoid": lambda y, t, m: (F.logsigmoid(y) * m[..., None]).sum(1),
    "mask": lambda y, t, m: (
        F.cross_entropy(y.flatten(0, 1), t.flatten(), reduction="none") * m.flatten()
    ).sum(),
    "ignored": lambda y, t, m: F.cross_entropy(y.flatten(0, 1), ignore(t, m).flatten()),
    "smoothed": lambda y, t, m: F.cross_entropy(
        y.flatten(0, 1), ignore(t, m).flatten(), WEIGHTS, label_smoothing=0.1
    ),
    "transposed": lambda y, t, m: F.cross_entropy(y.mT, ignore(t, m), WEIGHTS, reduction="sum"),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", LOSSES)
def test_a_masked_loss_drops_cells(name, dynamic):
    def model(x, weight, labels, mask):
        return LOSSES[name](x @ weight, labels, mask)

    # Many logits are 0, where the parts of a loss have kinks.
    leaves = X.round().div(4).requires_grad_(), torch.eye(16).requires_grad_()
    spy = Spy(model, dynamic=dynamic)
    assert_same(spy.call, model, (*leaves, LABELS, MASK), leaves)
    found, expected = (f(*leaves, LABELS, MASK & False) for f in (spy.call, model))
    torch.testing.assert_close(found, expected, equal_nan=True)
    gradients = [torch.autograd.grad(y.sum(), leaves) for y in (found, expected)]
    torch.testing.assert_close(*gradients, equal_nan=True)
    assert spy.regions == [1]


@pytest.mark.parametrize("target", [0, 0.25, 1])
def test_a_binary_loss_of_extreme_logits(target):
    def model(x):
        y = x + (X @ torch.zeros(16, 2))[..., 0]
        return torch.where(MASK, binary_loss(y, torch.full_like(y, target), reduction="none"), 0)

    x = torch.tensor([-math.inf, -200, -20, 0, 20, 200, math.inf]).repeat(5, 1).requires_grad_()
    found, expected = (spy := Spy(model)).call(x), model(x)
    torch.testing.assert_close(found, expected, equal_nan=True)
    gradients = [torch.autograd.grad(y.sum(), x)[0] for y in (found, expected)]
    torch.testing.assert_close(*gradients)
    torch.testing.assert_close(*(own[:, :4] for own in gradients), rtol=1e-5, atol=1e-30)
    assert spy.regions == [1]


@pytest.mark.parametrize("label", [-1, 16])
def test_a_label_out_of_range_is_refused(label):
    spy = Spy(lambda weight, labels: LOSSES["ignored"](X @ weight, labels, MASK))
    with pytest.raises(IndexError, match=f"{label} is out of range"):
        spy.call(torch.eye(16).requires_grad_(), LABELS.where(LABELS != 1, label))
    assert spy.regions == [1]


def test_a_part_in_inference_mode_has_no_gradient():
    def model(x, weight):
        with torch.inference_mode():
            y = x @ weight
        return pool((x + y) @ weight)

    arguments = X.clone().requires_grad_(), torch.randn(16, 16).div(4).requires_grad_()
    assert_same(Spy(model).call, model, arguments, arguments)


def test_gradients_that_the_model_turns_on():
    def model(x, weight):
        with torch.enable_grad():
            y = x @ weight
            y += 1
            return pool(y.round().add(y - y.detach()).max(2, True).values * y @ weight)

    arguments = X.clone().requires_grad_(), torch.randn(16, 16).div(4).requires_grad_()
    assert_same(torch.no_grad()(Spy(model).call), model, arguments, arguments)


@pytest.mark.parametrize("has_gradient", [False, True])
def test_a_mask_of_floats_counts_unless_it_has_a_gradient(has_gradient):
    def model(mask, weight):
        return (X @ weight * mask[..., None]).sum(1)

    arguments = MASK.float().requires_grad_(has_gradient), torch.randn(16, 16, requires_grad=True)
    spy = Spy(model)
    assert_same(spy.call, model, arguments, arguments[not has_gradient :])
    assert spy.regions == [not has_gradient]


def test_a_table_of_biases_is_read_in_inference_and_left_to_pytorch_in_training():
    model, arguments = (
        Encoder(fill=-math.inf, has_bias=True),
        (X, MASK | (LENGTHS == 0)[:, None], MASK),
    )
    spy = Spy(model)
    assert_same(spy.call, model, arguments, list(model.parameters()))
    with torch.no_grad():
        torch.testing.assert_close(spy.call(*arguments), model(*arguments))
    assert spy.regions == [0, 1]


def test_a_mask_for_all_pairs_may_be_an_input():
    def model(x, sees):
        heads = x.unflatten(2, (2, 8)).transpose(1, 2)
        return pool(F.scaled_dot_product_attention(heads, heads, heads, sees).sum(1))

    arguments = X.clone().requires_grad_(), MASK[:, None, None] & (torch.rand(5, 1, 7, 7) < 0.7)
    spy = Spy(model)
    assert_same(spy.call, model, arguments, arguments[0])
    assert spy.regions == [1]


def test_dropout_draws_anew_and_keeps_the_mean():
    spy = Spy(lambda x, weight: F.dropout(x @ weight, 0.25) @ weight * MASK[..., None])
    first, second = (spy.call(torch.ones(5, 7, 64), torch.eye(64)) for _ in range(2))
    assert spy.regions == [1]
    assert not torch.equal(first, second)
    assert first[MASK].unique().tolist() == pytest.approx([0, 4 / 3])
    assert first[MASK].mean().item() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("norms_first", [False, True])
def test_the_first_item_of_pytorchs_own_encoder_in_inference(norms_first):
    layer = torch.nn.TransformerEncoderLayer(
        16, 2, 8, batch_first=True, norm_first=norms_first
    ).eval()
    spy = Spy(model := lambda x, mask: layer(x, src_key_padding_mask=~mask)[:, 0])
    with torch.no_grad():
        torch.testing.assert_close(spy.call(X[3:], MASK[3:]), model(X[3:], MASK[3:]))
    assert spy.regions == [1]


def test_pytorchs_own_attention_with_dynamic_sizes():
    attention = torch.nn.MultiheadAttention(16, 2, batch_first=True)

    def model(x, mask):
        return (attention(x, x, x, key_padding_mask=~mask)[0] * mask[..., None]).sum(1)

    spy = Spy(model, dynamic=True)
    for rows, length in (5, 7), (3, 6):
        arguments = X[:rows, :length].clone(), mask_of(LENGTHS[:rows].clamp(1), length)
        assert_same(spy.call, model, arguments, list(attention.parameters()))
    assert spy.regions == [1]


def test_a_product_with_the_mask_makes_a_sink_for_indexing():
    spy = Spy(model := lambda x: (x @ X[0].T * MASK[..., None])[MASK])
    torch.testing.assert_close(spy.call(X), model(X))
    assert spy.regions[0] == 1


def test_under_autocast():
    spy = Spy(model := Encoder())
    with torch.autocast("cpu"):
        torch.testing.assert_close(
            spy.call(X, MASK, MASK), model(X, MASK, MASK), atol=0.03, rtol=0.03
        )
    assert spy.regions == [1]
