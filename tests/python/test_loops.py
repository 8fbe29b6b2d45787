import numpy as np
import pytest

import plait


@pytest.fixture(params=["eager", "compiled", "inlined"])
def run(request):
    def call(function, x):
        spec = plait.Spec(x.dtype, ["n", *x.shape[1:]])
        for _ in range(["eager", "compiled", "inlined"].index(request.param)):
            function = plait.compile(function, spec)
        return [result.tolist() for result in function(plait.asarray(x))]

    return call


@pytest.mark.parametrize(("start", "steps"), [(1, 0), (6, 8), (27, 111)])
def test_while_loop_with_a_branch_inside(run, start, steps):
    def collatz(x):
        def step(state):
            value = plait.cond(
                state["value"] % 2 == 0, lambda v: v // 2, lambda v: 3 * v + x[1], state["value"]
            )
            return {"value": value, "steps": state["steps"] + 1}

        last = plait.while_loop(
            lambda state: state["value"] != 1, step, {"steps": 0, "value": x[0]}
        )
        return last["value"], last["steps"]

    assert run(collatz, np.array([start, 1])) == [1, steps]


@pytest.mark.parametrize("rows", [0, 1, 5])
@pytest.mark.parametrize("reverse", [False, True])
def test_scan(run, rows, reverse):
    def running(x):
        def step(carry, pair):
            total = carry + pair[0] * pair[1]
            return total, (total, total.sum())

        last, (totals, sums) = plait.scan(
            step, plait.zeros(3, "int64"), (x, x + 1), reverse=reverse
        )
        return last, totals, sums

    x = np.arange(rows * 3).reshape(rows, 3)
    order = slice(None, None, -1 if reverse else 1)
    totals = np.cumsum((x * (x + 1))[order], 0)[order]
    assert run(running, x) == [
        (x * (x + 1)).sum(0).tolist(),
        totals.tolist(),
        totals.sum(1).tolist(),
    ]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_reads_its_rows_where_they_lie(reverse):
    def function(x):
        def step(carry, row):
            return carry * 2 + row, row - x[0, :, 0]

        return plait.scan(
            step, x[0, :, 0], plait.permute_dims(x, (2, 0, 1))[:, -1], reverse=reverse
        )

    model = plait.compile(function, plait.Spec("int64", (2, "width", "n")))
    x = np.arange(24).reshape(2, 3, 4) ** 2
    carry = x[0, :, 0]
    for row in x[1].T[:: -1 if reverse else 1]:
        carry = carry * 2 + row
    assert [y.tolist() for y in model(x)] == [carry.tolist(), (x[1].T - x[0, :, 0]).tolist()]
    assert "take" not in model.explain()


@pytest.mark.parametrize("threads", [1, 2, 4])
@pytest.mark.parametrize("link", ["none", "direct", "through a layer"])
def test_two_like_loops_keep_their_order_where_it_matters(link, threads):
    def function(x, scan, roll):
        def step(pair, row):
            return (pair[1], (pair[0] * 3 + row) % 101), pair[0] - row

        last, first = scan(step, (x[0], x[1]), x)
        between = roll(first, 1) + 1
        rows = {"none": x * 2, "direct": first, "through a layer": between}[link]
        return *last, between, scan(step, (x[1], x[0]), rows)[1]

    def plain_scan(step, carry, rows):
        results = []
        for row in rows:
            carry, result = step(carry, row)
            results.append(result)
        return carry, np.stack(results)

    spec = plait.Spec("int64", ("n", 5))
    model = plait.compile(lambda x: function(x, plait.scan, plait.roll), spec, threads=threads)
    for length in (2, 3, 500, 4):
        x = np.random.default_rng(length).integers(0, 99, (length, 5))
        for result, wanted in zip(model(x), function(x, plain_scan, np.roll), strict=True):
            np.testing.assert_array_equal(result, wanted)


def test_scans_nest(run):
    def count(x):
        return plait.scan(lambda total, row: plait.scan(lambda t, v: (t + v, t), total, row), 0, x)

    assert run(count, np.ones((2, 3), np.int64)) == [6, [[0, 1, 2], [3, 4, 5]]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda x: x / 2, "keep its type"),
        (lambda x: plait.concat([x, x]), "keep its shape"),
        (lambda x: (x, x), "arranged as"),
    ],
)
def test_what_is_carried_must_stay_alike(run, body, cause):
    with pytest.raises(plait.Error, match=cause):
        run(lambda x: [plait.while_loop(lambda x: x.sum() > 0, body, x)], np.ones(2, np.int64))
