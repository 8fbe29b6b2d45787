#include "indexing.h"

#include <forward_list>

#include "function.h"

namespace plait::python {

PLAIT_CHOICES(Reduce, "sum", "prod", "amax", "amin")

namespace {

/// The entries of a key, with no allocation for the usual ones.
class Key {
 public:
  explicit Key(PyObject* key) {
    const bool is_tuple = PyTuple_Check(key);
    count_ = is_tuple ? static_cast<size_t>(PyTuple_GET_SIZE(key)) : 1;
    if (count_ > most_entries) throw Error(ErrorKind::index, "index: there are too many indices");
    for (size_t i = 0; i < count_; ++i) {
      PyObject* const entry = is_tuple ? PyTuple_GET_ITEM(key, i) : key;
      if (PySlice_Check(entry)) {
        read_slice(*reinterpret_cast<PySliceObject*>(entry),
                   (new (&entries_[i]) Index(Index::Kind::slice))->slice);
      } else {
        new (&entries_[i]) Index(to_index(entry));
      }
    }
  }
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key() = default;

  std::span<const Index> entries() const { return {entries_, count_}; }

 private:
  static constexpr size_t most_entries = 2 * max_rank + 1;

  static Size bound(PyObject* value) {
    if (PyLong_CheckExact(value)) return from_python<std::int64_t>(value);
    if (PyUnicode_Check(value)) fail_argument("an integer in a slice", value);
    return from_python<Size>(value);
  }

  /// In place, since a copy of what was just written in small pieces would stall.
  static void read_slice(const PySliceObject& given, Slice& slice) {
    if (given.start != Py_None) slice.start = bound(given.start);
    if (given.stop != Py_None) slice.stop = bound(given.stop);
    if (given.step != Py_None) slice.step = from_python<std::int64_t>(given.step);
  }

  Index to_index(PyObject* entry) {
    if (PyLong_CheckExact(entry)) return from_python<std::int64_t>(entry);
    if (const Tensor* tensor = tensor_in(entry)) return *tensor;
    if (entry == Py_None) return newaxis;
    if (entry == Py_Ellipsis) return ellipsis;
    if (is_list(entry)) {
      const Tensor list = to_tensor(entry);
      return arrays_.emplace_front(list.size().is(0) && !is_array(entry) ? astype(list, int64)
                                                                         : list);
    }
    const bool is_truth =
        PyBool_Check(entry) || (is_array(entry) && to_tensor(entry).dtype() == bool_);
    if (is_truth) return arrays_.emplace_front(to_tensor(entry));
    if (PyIndex_Check(entry) != 0) return from_python<Size>(entry);
    throw Error(ErrorKind::index,
                std::string("an index must be an integer, a slice, None, an ellipsis, or an array "
                            "of integers or bools, but is ") +
                    nb::inst_name(entry).c_str());
  }

  size_t count_;
  std::forward_list<Tensor> arrays_;
  union {
    Index entries_[most_entries];
  };
};

}  // namespace

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded(
      [&] { return tensor_object([&] { return index(*tensor_in(self), Key(key).entries()); }); });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(guarded([&] {
    if (value == nullptr) throw Error(ErrorKind::type, "a tensor's elements cannot be deleted");
    assign(*tensor_in(self), Key(key).entries(), Argument<Operand>(value, {&self, 1}).get());
    return nb::none();
  }));
  return done ? 0 : -1;
}

void bind_indexing(const Scope& scope) {
  scope.def("select(x, axis, index)",
            static_cast<Tensor (*)(const Tensor&, std::int64_t, const Operand&)>(select));
  scope.def("narrow(x, axis, start, length)", narrow);
  scope.def("take(x, indices, /, axis=None, out=None)", take);
  scope.def("take_along_axis(x, indices, /, axis=-1)", take_along_axis);
  scope.def("gather(x, axis, index, *, out=None)", gather);
  scope.def("masked_select(x, mask)", masked_select);
  scope.def("tril(x, /, k=0, *, out=None)", tril);
  scope.def("triu(x, /, k=0, *, out=None)", triu);
  scope.def("scatter(x, axis, index, src, *, out=None)", scatter);
  scope.def("scatter_reduce(x, axis, index, src, reduce)", scatter_reduce);
  scope.def("scatter_add(x, axis, index, src, *, out=None)", scatter_add);
  scope.def("index_add(x, axis, index, source, *, alpha=1, out=None)", index_add);
  scope.def("select_scatter(x, src, axis, index)", select_scatter);
  scope.def("slice_scatter(x, src, axis=0, start=None, end=None, step=1)", slice_scatter);
  scope.def("masked_fill(x, mask, value, *, out=None)", masked_fill);
  scope.def("masked_scatter(x, mask, source, *, out=None)", masked_scatter);
}

}  // namespace plait::python
