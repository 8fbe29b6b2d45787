// cond, while_loop and scan. As in JAX, what they carry may be a tensor, None, or a tuple, a list
// or a dict of those.
#include "function.h"

namespace plait::python {
namespace {

/// Calls `visit` on each leaf, and gives the same structure of what it returns.
template <class Visit>
nb::object map_leaves(nb::handle tree, const Visit& visit, size_t depth = 0) {
  if (depth > max_rank)
    throw Error(ErrorKind::value, "tuples, lists and dicts of tensors nest too deep");
  if (tree.is_none()) return nb::none();
  if (PyDict_Check(tree.ptr())) {
    // In sorted order, so that two dicts with the same keys match.
    const nb::list keys(tree);
    PyList_Sort(keys.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    const nb::object mapped = tree.attr("copy")();
    for (const nb::handle key : keys) mapped[key] = map_leaves(tree[key], visit, depth + 1);
    return mapped;
  }
  if (!PyTuple_Check(tree.ptr()) && !PyList_Check(tree.ptr())) return visit(tree);
  nb::list mapped;
  for (const nb::handle branch : tree) mapped.append(map_leaves(branch, visit, depth + 1));
  return nb::hasattr(tree, "_make") ? tree.attr("_make")(mapped) : tree.type()(mapped);
}

std::vector<Tensor> leaves(nb::handle tree) {
  std::vector<Tensor> tensors;
  map_leaves(tree, [&](nb::handle leaf) {
    return tensors.push_back(to_tensor(leaf)), nb::object(nb::none());
  });
  return tensors;
}

/// The structure of `tree`, with these tensors as its leaves.
nb::object rebuilt(nb::handle tree, const std::vector<Tensor>& tensors) {
  size_t next = 0;
  return map_leaves(tree, [&](nb::handle) { return to_python(tensors.at(next++)); });
}

nb::object outline(nb::handle tree) {
  return map_leaves(tree, [](nb::handle) { return nb::object(nb::ellipsis()); });
}

void require_same_structure(const std::string& op, nb::handle expected, nb::handle got) {
  if (outline(expected).equal(outline(got))) return;
  throw Error(ErrorKind::value, op + ": expected tensors arranged as " +
                                    nb::repr(outline(expected)).c_str() + ", but got " +
                                    nb::repr(outline(got)).c_str());
}

nb::object conditional(const Tensor& predicate, nb::handle if_true, nb::handle if_false,
                       nb::handle operands) {
  nb::object structure;
  const auto branch = [&](nb::handle function) -> TensorFunction {
    return [&, function](const std::vector<Tensor>& tensors) {
      const nb::object result = function(*rebuilt(operands, tensors));
      if (structure) require_same_structure("cond", structure, result);
      structure = outline(result);
      return detail::to_named_tensors(leaves(result));
    };
  };
  const NamedTensors results = cond(predicate, branch(if_true), branch(if_false), leaves(operands));
  return rebuilt(structure, results.tensors());
}

nb::object repeat_while(nb::handle condition, nb::handle body, nb::handle init) {
  const TensorFunction test = [&](const std::vector<Tensor>& carried) {
    return detail::to_named_tensors(to_tensor(condition(rebuilt(init, carried))));
  };
  const TensorFunction step = [&](const std::vector<Tensor>& carried) {
    const nb::object result = body(rebuilt(init, carried));
    require_same_structure("while_loop", init, result);
    return detail::to_named_tensors(leaves(result));
  };
  return rebuilt(init, while_loop(test, step, leaves(init)));
}

nb::object scan_rows(nb::handle function, nb::handle init, nb::handle xs,
                     std::optional<Size> length, bool reverse) {
  nb::object structure;
  const TensorFunction step = [&](const std::vector<Tensor>& tensors) {
    const nb::object result = function(*rebuilt(nb::make_tuple(init, xs), tensors));
    if (!PyTuple_Check(result.ptr()) || nb::len(result) != 2)
      fail_argument("scan's function to give a pair, (carry, y)", result);
    require_same_structure("scan", init, result[0]);
    structure = outline(result);
    return detail::to_named_tensors(leaves(result));
  };
  const std::vector<Tensor> results = scan(step, leaves(init), leaves(xs), {length, reverse});
  return rebuilt(structure, results);
}

}  // namespace

void bind_control(const Scope& scope) {
  scope.def("cond(predicate, if_true, if_false, *operands)", conditional);
  scope.def("while_loop(condition, body, init)", repeat_while);
  scope.def("scan(function, init, xs=None, length=None, reverse=False)", scan_rows);
}

}  // namespace plait::python
