"""Labels follow their axes, which the sizes tell apart."""

import pickle

import numpy as np
import pytest

import plait

LABELS = {2: "batch", 3: "channel", 5: "time"}


@pytest.fixture
def x():
    return plait.with_labels(plait.arange(30.0).reshape(2, 3, 5), list(LABELS.values()))


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.permute_dims((2, 0, 1)),
        lambda x: x.mT,
        lambda x: x[1],
        lambda x: x[:, None, ::-1, 0],
        lambda x: x[:1].squeeze(),
        lambda x: x.reshape(6, 5),
        lambda x: x.reshape(2, 15),
        lambda x: x.broadcast_to((4, 2, 3, 5)),
        lambda x: x.expand_dims((0, 2)),
        lambda x: x.astype("int8").copy("F"),
        lambda x: np.ones((2, 3, 5)) - plait.exp(x[0]) * x,
        lambda x: x.mean(1),
        lambda x: plait.nn.softmax(x, "time"),
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
)
def test_labels_are_kept(x, use):
    result = use(x)
    assert result.labels == tuple(LABELS.get(size) for size in result.shape)


def test_an_axis_is_found_by_its_label(x):
    plain = np.asarray(x)
    assert x.axis("time") == 2
    np.testing.assert_array_equal(x.sum(("time", 0)), plain.sum((2, 0)))
    np.testing.assert_array_equal(x.select("channel", 1), plain[:, 1])
    np.testing.assert_array_equal(
        x.permute_dims(["time", "batch", "channel"]), plain.transpose(2, 0, 1)
    )
    with pytest.raises(IndexError, match='"depth"'):
        x.sum("depth")


def test_axes_of_size_one_keep_their_own():
    x = plait.ones((1, 1)).with_labels(["a", "b"])
    assert (x[0].labels, x[:, 0].labels, x.reshape(1).labels) == (("b",), ("a",), (None,))
    assert (x + x.T).labels == (None, None)


def test_a_labelled_tensor_serves_in_a_model(x):
    def function(y):
        return (y.with_labels([None, "row", None]) * 2).sum("row") + x[:, 0]

    result = plait.compile(function, plait.Spec("float32", x.shape))(x)
    np.testing.assert_array_equal(result, np.asarray(x).sum(1) * 2 + np.asarray(x)[:, 0])


@pytest.mark.parametrize("labels", [["a"], ["a", "a", "b"], ["a", "b", "c\0"]])
def test_wrong_labels_are_refused(x, labels):
    with pytest.raises(ValueError, match="with_labels"):
        x.with_labels(labels)
