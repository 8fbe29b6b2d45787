// Graphs, views and control flow as ONNX nodes.
#include "onnx/export/export.h"

#include <algorithm>

#include "base/fail.h"
#include "onnx/export/nodes.h"
#include "onnx/tensors.h"

namespace plait::onnx::writing {
namespace {

Terms write_graph(Writer& writer, const ir::Graph& graph, NodeInputs inputs);

struct NodeWriter {
  Term first() const { return inputs[0].term(); }
  /// With the axis that a complex number's parts take.
  Shape whole(Shape shape) const {
    if (is_complex(inputs[0].dtype)) shape.push_back(2);
    return shape;
  }
  Terms terms() const {
    Terms all;
    for (const Input& input : inputs) all.push_back(input.term());
    return all;
  }

  Terms operator()(const ir::Tile& op) const { return write_tile(writer, op, inputs); }
  Terms operator()(const ir::Conv& op) const { return {write_conv(op, inputs)}; }
  Terms operator()(const ir::Pool& op) const {
    return {write_pool(op, inputs[0], results[0].shape)};
  }
  // What is saved is the graph before the passes.
  Terms operator()(const ir::ConvPair& /*op*/) const { refuse("a fused layer"); }
  Terms operator()(const ir::Attention& /*op*/) const { refuse("a fused layer"); }
  Terms operator()(const ir::Routine& op) const { return {write_routine(writer, op, inputs)}; }
  Terms operator()(const ir::Concat& op) const {
    return {joined(terms(), static_cast<int64_t>(op.axis))};
  }
  Terms operator()(const ir::MatMul& op) const {
    const Term product = writer.node(op.is_plain() ? "MatMul" : "MatMulInteger",
                                     {first(), inputs[1].term()}, results[0].dtype);
    return {op.has_bias ? product + inputs[2].term() : product};
  }

  Terms operator()(const ir::Reshape& op) const { return {reshaped(first(), whole(op.shape))}; }
  Terms operator()(const ir::Broadcast& op) const { return {expanded(first(), whole(op.shape))}; }
  Terms operator()(const ir::Parts& /*op*/) const { return {first()}; }
  Terms operator()(ir::Permute op) const {
    if (is_complex(inputs[0].dtype)) op.order.push_back(std::ssize(op.order));
    return {permuted(first(), op.order)};
  }
  Terms operator()(const ir::Reinterpret& op) const {
    if (is_complex(op.dtype) || is_complex(inputs[0].dtype)) refuse("bitcast of complex numbers");
    writer.require_opset(26);
    return {writer.node("BitCast", {first()}, op.dtype, With().integer("to", code_of(op.dtype)))};
  }
  Terms operator()(const ir::Narrow& op) const {
    const auto [start, count, step] = op.stretch;
    const auto part = [&](const Term& x, Size from, Size to, int64_t pace) {
      return call("Slice", {x, writer.sizes({from}), writer.sizes({to}), writer.sizes({op.axis}),
                            writer.sizes({pace})});
    };
    const Size reach = step == 1 ? count : larger((count - 1) * std::abs(step) + 1, 0);
    const Size low = step > 0 ? start : larger(start + 1 - reach, 0);
    const Term forwards = part(first(), low, low + reach, std::abs(step));
    return {step > 0 ? forwards : part(forwards, -1, INT64_MIN, -1)};
  }
  Terms operator()(const ir::Restride& op) const {
    const Shape& shape = inputs[0].shape;
    Term offsets = writer.scalar(0);
    for (const auto& [new_axis, old_axis, length] : op.steps) {
      const Size stride = length * element_count(shape.part(old_axis + 1, shape.size()));
      offsets = offsets + positions(writer, op.shape[new_axis], op.shape.size() - 1 - new_axis) *
                              writer.scalar(stride);
    }
    return {
        gathered(reshaped(first(), whole({element_count(shape)})), expanded(offsets, op.shape), 0)};
  }

  Terms operator()(const ir::SizeValues& op) const {
    return {plain_cast(reshaped(writer.sizes(op.elements), op.type.shape), op.type.dtype)};
  }
  Terms operator()(const ir::ReadSizes& op) const {
    const Term list = reshaped(first(), {op.symbols.size()});
    for (size_t i = 0; i < op.symbols.size(); ++i)
      writer.bind(op.symbols[i], gathered(list, writer.sizes({i}), 0), {});
    return {};
  }

  Terms control(std::string_view name, const ir::Control& op, const Terms& given,
                const Message& with) const {
    Terms made;
    for (const ir::TensorType& type : results) made.push_back(writer.fresh(type.dtype));
    writer.add_node(name, given, made, with);
    for (const ir::Control::OpenSize open : op.open_sizes)
      writer.bind(op.symbol(open), made[open.result], open.axis);
    return made;
  }
  Terms operator()(const ir::Host& op) const {
    if (is_complex(inputs[0].dtype)) refuse("complex numbers as strings");
    return control(
        op.op_type, op, terms(),
        op.op_type == "Cast" ? With().integer("to", code_of(string)) : Message{op.attributes});
  }
  Terms operator()(const ir::Cond& op) const {
    With with;
    for (const bool truth : {true, false}) {
      writer.enter();
      const Terms given =
          write_graph(writer, *op.branches[truth ? 0 : 1], ir::branch_inputs(op, inputs, truth));
      with.graph(truth ? "then_branch" : "else_branch", writer.leave({}, given));
    }
    return control("If", op, {first()}, with);
  }
  Terms operator()(const ir::Loop& op) const {
    Terms given = {op.trips.is(INT64_MAX) ? Term() : writer.scalar(op.trips),
                   reshaped(first(), {})};
    for (const Input& carried : inputs.subspan(1, op.carried)) given.push_back(carried.term());

    writer.enter();
    std::vector<Input> arguments(inputs.begin(), inputs.end());
    Terms own = {writer.fresh(int64), writer.fresh(bool_)};
    arguments[0].dtype = int64;
    arguments[0].shape = Shape();
    arguments[0].written = own[0];
    arguments[0].constant = {};
    for (size_t i = 0; i < op.carried; ++i)
      arguments[1 + i] = {op.results[i], own.emplace_back(writer.fresh(op.results[i].dtype))};
    for (const ir::Control::OpenSize open : op.open_sizes) {
      if (open.result < op.carried) writer.bind(op.symbol(open), own[2 + open.result], open.axis);
    }
    Terms body = write_graph(writer, *op.body, arguments);
    body[0] = reshaped(body[0], {});
    Terms made = control("Loop", op, given, With().graph("body", writer.leave(own, body)));
    // After no trips, a runtime cannot tell the shape of a stack.
    for (size_t i = op.carried; i < made.size(); ++i) {
      Shape shape = results[i].shape;
      if (is_complex(results[i].dtype)) shape.push_back(2);
      made[i] = reshaped(made[i], shape);
    }
    return made;
  }

  Writer& writer;
  NodeInputs inputs;
  const ir::Types& results;
};

Terms write_graph(Writer& writer, const ir::Graph& graph, NodeInputs inputs) {
  std::map<ir::ValueId, Input> values;
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  const auto look_up = [&](ir::ValueId id) {
    const ir::Value& value = graph.values[id];
    return value.is_constant() ? Input{value.type, {&writer}, Tensor(value.constant)}
                               : values.at(id);
  };
  for (const ir::Node& node : graph.nodes) {
    std::vector<Input> given;
    std::ranges::transform(node.inputs, std::back_inserter(given), look_up);
    ir::Types results;
    for (const ir::ValueId id : node.outputs) results.push_back(graph.values[id].type);
    const Terms made = std::visit(NodeWriter{writer, given, results}, node.op);
    for (size_t i = 0; i < made.size(); ++i) values[node.outputs[i]] = {results[i], made[i]};
  }
  Terms outputs;
  for (const ir::ValueId id : graph.outputs) outputs.push_back(look_up(id).term());
  return outputs;
}

}  // namespace
}  // namespace plait::onnx::writing

namespace plait::onnx {

void write_model(const ir::Graph& graph, const std::vector<Spec>& inputs,
                 const std::vector<Spec>& outputs, const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const auto* specs : {&inputs, &outputs}) {
    for (const Spec& spec : *specs) {
      if (is_complex(spec.dtype))
        writing::refuse(fmt::format("complex inputs and outputs, such as {}", quote(spec.name)));
      names.push_back(spec.name);
    }
  }
  writing::Writer writer(names);
  std::vector<writing::Input> given;
  for (const Spec& input : inputs) {
    writing::Term term = writer.fresh(input.dtype);
    term.name = input.name;
    for (size_t axis = 0; axis < input.shape.size(); ++axis)
      writer.bind(input.shape[axis], term, axis);
    given.push_back({{input.dtype, input.shape}, term});
  }
  const writing::Terms results = writing::write_graph(writer, graph, given);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = outputs[i].name;
    if (results[i].name == name) continue;
    if (std::ranges::count(inputs, name, &Spec::name) > 0)
      fail(ErrorKind::value,
           "save: an input and an output are both named {}, which ONNX does not allow",
           quote(name));
    writer.add_node("Identity", {results[i]}, {{&writer, name}});
  }
  writer.save(inputs, outputs, path);
}

}  // namespace plait::onnx
