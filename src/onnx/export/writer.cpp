#include "onnx/export/writer.h"

#include <plait/creation.h>
#include <plait/runtime.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "base/file.h"
#include "onnx/proto.h"
#include "onnx/tensors.h"
#include "shape/symbols.h"

namespace plait::onnx::writing {
namespace {

With& add_attribute(With& with, std::string_view name, AttributeProto::Type type, Message value) {
  with.add(5, value.add(1, name).add(20, static_cast<int>(type)));
  return with;
}

/// A size is named only by one of `names`.
Message value_info(const Spec& spec, const Shape& names = {}) {
  Message tensor = Message().add(1, code_of(spec.dtype));
  Message dimensions;
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    const Size size = spec.shape[axis];
    Message dimension = size.is_number()        ? Message().add(1, int64_t{size})
                        : contains(names, size) ? Message().add(2, to_string(size))
                                                : Message();
    if (axis < spec.axis_denotations.size() && !spec.axis_denotations[axis].empty())
      dimension.add(3, spec.axis_denotations[axis]);
    dimensions.add(1, dimension);
  }
  if (!spec.any_shape) tensor.add(2, dimensions);
  Message type = Message().add(1, tensor);
  if (!spec.denotation.empty()) type.add(6, spec.denotation);
  return Message().add(1, spec.name).add(2, type);
}

/// The first opset that has the type.
int64_t opset_of(DType dtype) {
  if (dtype == float6_e2m3fn || dtype == float6_e3m2fn) return 28;
  return dtype == int2 || dtype == uint2 ? 25
         : dtype == float8_e8m0fnu       ? 24
         : dtype == float4_e2m1fn        ? 23
                                         : 0;
}

int64_t ir_version_of(int64_t opset) {
  return opset <= 22 ? 10 : opset <= 24 ? opset - 12 : opset <= 27 ? 13 : 14;
}

std::uint64_t bits_of(Size size) { return std::bit_cast<std::uint64_t>(size); }

}  // namespace

With& With::integer(std::string_view name, int64_t value) {
  return add_attribute(*this, name, AttributeProto::integer, Message().add(3, value));
}

With& With::integers(std::string_view name, const Ints& values) {
  Message list;
  for (const int64_t value : values) list.add(8, value);
  return add_attribute(*this, name, AttributeProto::integers, list);
}

With& With::real(std::string_view name, double value) {
  return add_attribute(*this, name, AttributeProto::real,
                       Message().add(2, static_cast<float>(value)));
}

With& With::text(std::string_view name, std::string_view value) {
  return add_attribute(*this, name, AttributeProto::text, Message().add(4, value));
}

With& With::graph(std::string_view name, const Message& value) {
  return add_attribute(*this, name, AttributeProto::graph, Message().add(6, value));
}

Term Term::like(const Scalar& value) const {
  return writer->constant(dtype == string ? asarray("") : asarray(value, dtype));
}

Writer::Writer(std::span<const std::string> taken) {
  while (std::ranges::any_of(taken,
                             [&](const std::string& name) { return name.starts_with(prefix_); }))
    prefix_ += ':';
}

Term Writer::fresh(DType dtype) {
  require_opset(opset_of(dtype));
  return {this, prefix_ + std::to_string(++names_made_), real_type(dtype)};
}

void Writer::add_node(std::string_view op, const Terms& inputs, const Terms& outputs,
                      const Message& with) {
  Message node = with;
  for (const Term& input : inputs) node.add(1, input.name);
  for (const Term& output : outputs) node.add(2, output.name);
  graphs_.back().nodes.add(1, node.add(4, op));
}

Term Writer::node(std::string_view op, const Terms& inputs, DType dtype, const Message& with) {
  Term result = fresh(dtype);
  add_node(op, inputs, {result}, with);
  return result;
}

Term Writer::constant(const Tensor& x) {
  if (is_complex(x.dtype())) return constant(stack({real(x), imag(x)}, -1));
  Tensor distinct = x;
  for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
    if (x.strides()[axis] == 0 && x.shape(axis) > 1) distinct = narrow(distinct, axis, 0, 1);
  }
  if (distinct.size() != x.size()) return expanded(constant(distinct), x.shape());

  // Small tensors are told apart by their elements, and others by where they lie.
  std::string key = fmt::format("{}{}", x.dtype(), x.shape());
  const bool is_small = x.size() <= 2 * max_rank && x.dtype() != string;
  key += is_small
             ? std::string(bytes_of(raw_data_of(x)))
             : fmt::format("{}{}", x.strides(), reinterpret_cast<std::uintptr_t>(x.raw_data()));
  const auto [entry, is_new] = constants_.try_emplace(key);
  if (!is_new) return entry->second;
  Term& term = entry->second = fresh(x.dtype());
  if (x.size() == 1 && x.dtype() != string) term.number = x.item<double>();
  initializers_.push_back({term.name, x});
  return term;
}

void Writer::bind(Size symbol, const Term& x, std::optional<size_t> axis) {
  if (axis) {
    graphs_.back().axes.try_emplace(bits_of(symbol), x, *axis);
  } else {
    graphs_.back().sizes[bits_of(symbol)] = x;
  }
}

Term Writer::size(Size size) {
  if (size.is_number()) return constant(from_sizes({size}));
  for (auto graph = graphs_.rbegin(); graph != graphs_.rend(); ++graph) {
    if (const auto found = graph->sizes.find(bits_of(size)); found != graph->sizes.end())
      return found->second;
  }
  const Term term = computed_size(size);
  return graphs_.back().sizes[bits_of(size)] = term;
}

Term Writer::computed_size(Size size) {
  for (auto graph = graphs_.rbegin(); graph != graphs_.rend(); ++graph) {
    if (!graph->axes.contains(bits_of(size))) continue;
    const auto& [x, axis] = graph->axes.at(bits_of(size));
    return node("Shape", {x}, int64, With().integer("start", axis).integer("end", axis + 1));
  }
  if (is_symbol(size)) fail(ErrorKind::value, "save: no input has the size {}", size);
  const auto [kind, first, second] = last_step(size);
  const Term a = this->size(first);
  const Term b = this->size(second);
  switch (kind) {
    case SizeStep::Kind::add: return a + b;
    case SizeStep::Kind::multiply: return a * b;
    case SizeStep::Kind::min: return call("Min", {a, b});
    case SizeStep::Kind::max: return call("Max", {a, b});
    case SizeStep::Kind::broadcast: return choose(equals(a, 1), b, a);
    case SizeStep::Kind::divide: break;
  }
  // Div rounds towards zero, and ONNX Runtime rewrites (1 / a) * b as if they were floats.
  const Term divisor = second.is_number() ? b : choose(equals(b, 0), b.like(1), b);
  return !first.is(1) && provably_at_least(smaller(first, second), 0)
             ? a / divisor
             : (a - call("Mod", {a, divisor})) / divisor;
}

Term Writer::sizes(const Shape& shape) {
  if (is_static(shape)) return constant(from_sizes(shape));
  Terms parts;
  for (const Size own : shape) parts.push_back(size(own));
  return joined(parts, 0);
}

Term Writer::scalar(Size size) {
  return size.is_number() ? constant(asarray(size)) : reshaped(this->size(size), {});
}

Message Writer::leave(const Terms& inputs, const Terms& outputs) {
  Message declarations = Message().add(2, fresh(float32).name);
  // Only a loop's body has inputs. ONNX Runtime needs the rank of its counter and its condition.
  for (size_t i = 0; i < inputs.size(); ++i)
    declarations.add(11, value_info({inputs[i].dtype, {}, inputs[i].name, i >= 2}));
  for (const Term& output : outputs)
    declarations.add(12, value_info({output.dtype, {}, call("Identity", {output}).name, true}));
  declarations.bytes.insert(0, graphs_.back().nodes.bytes);
  graphs_.pop_back();
  return declarations;
}

void Writer::save(const std::vector<Spec>& inputs, const std::vector<Spec>& outputs,
                  const std::filesystem::path& path) {
  Message& graph = graphs_.back().nodes.add(2, std::string_view("plait"));
  Shape names;
  for (const Spec& input : inputs) names.append(input.shape);
  for (const Spec& input : inputs) graph.add(11, value_info(input, names));
  for (const Spec& output : outputs) graph.add(12, value_info(output, names));

  // No protobuf message may reach 2 GB.
  constexpr int64_t most_bytes = INT32_MAX - (16 << 20);
  constexpr int64_t largest_inside = 1024;
  constexpr int64_t page = 4096;
  int64_t total = std::ssize(graph.bytes);
  for (const Initializer& tensor : initializers_)
    total += byte_count(tensor.value.dtype(), tensor.value.shape()) + 64;
  const std::string location = path.filename().string() + ".data";

  // The weights are written from where they lie.
  std::vector<std::string_view> parts = {{}, graph.bytes};
  std::vector<std::string_view> external;
  std::deque<std::string> headers;
  std::vector<Array> data;
  const std::string padding(page, '\0');
  int64_t offset = 0;
  for (const auto& [name, value] : initializers_) {
    Message tensor = Message().add(8, name).add(2, code_of(value.dtype()));
    for (const int64_t size : value.shape()) tensor.add(1, size);
    std::string_view raw;
    if (value.dtype() == string) {
      for (const std::string& text : value.to_vector<std::string>()) tensor.add(6, text);
    } else if (raw = bytes_of(data.emplace_back(raw_data_of(value)));
               total <= most_bytes || std::ssize(raw) <= largest_inside) {
      tensor.open(9, raw.size());
    } else {
      for (const auto& [key, text] : {std::pair("location", location),
                                      {"offset", std::to_string(offset)},
                                      {"length", std::to_string(raw.size())}})
        tensor.add(13, Message().add(1, std::string_view(key)).add(2, text));
      tensor.add(14, 1);
      external.insert(external.end(),
                      {raw, std::string_view(padding).substr(0, -raw.size() % page)});
      offset += round_up(std::ssize(std::exchange(raw, {})), page);
    }
    parts.insert(parts.end(),
                 {headers.emplace_back(Message().open(5, tensor.bytes.size() + raw.size()).bytes +
                                       tensor.bytes),
                  raw});
  }
  std::uint64_t length = 0;
  for (const std::string_view part : parts) length += part.size();
  if (length > INT32_MAX)
    fail(ErrorKind::unsupported,
         "save: the graph takes {} bytes without its large weights, and ONNX allows 2 GB", length);
  Message model =
      Message().add(1, ir_version_of(opset_)).add(2, std::string_view("Plait")).add(3, version());
  parts[0] =
      model.add(8, Message().add(1, std::string_view()).add(2, opset_)).open(7, length).bytes;
  if (!external.empty()) write_file(path.parent_path() / location, external);
  write_file(path, parts);
}

Term plain_cast(const Term& x, DType dtype) {
  return x.dtype == dtype
             ? x
             : x.writer->node("Cast", {x}, dtype, With().integer("to", code_of(dtype)));
}

Term reshaped(const Term& x, const Shape& shape) {
  return call("Reshape", {x, x.writer->sizes(shape)}, With().integer("allowzero", 1));
}

Term expanded(const Term& x, const Shape& shape) {
  return call("Expand", {x, x.writer->sizes(shape)});
}

Term permuted(const Term& x, const Ints& order) {
  return std::ranges::is_sorted(order) ? x : call("Transpose", {x}, With().integers("perm", order));
}

Term gathered(const Term& x, const Term& indices, size_t axis) {
  if (x.dtype != string) return call("Gather", {x, indices}, With().integer("axis", axis));
  // ONNX Runtime copies only the first string of each block that it gathers.
  Writer& writer = *x.writer;
  const Term line =
      call("Range", {writer.scalar(0), writer.node("Size", {x}, int64), writer.scalar(1)});
  const Term places =
      call("Reshape", {line, writer.node("Shape", {x}, int64)}, With().integer("allowzero", 1));
  return call("Gather",
              {call("Reshape", {x, writer.sizes({-1})}), gathered(places, indices, axis)});
}

Term joined(const Terms& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : call("Concat", parts, With().integer("axis", axis));
}

Term positions(Writer& writer, Size size, size_t trailing) {
  const Term line = call("Range", {writer.scalar(0), writer.scalar(size), writer.scalar(1)});
  Shape shape(trailing + 1, 1);
  shape[0] = size;
  return trailing == 0 ? line : reshaped(line, shape);
}

Term padded(const Term& x, const Shape& before, const Shape& after, const Term& value) {
  Shape both = before;
  both.append(after);
  return call("Pad", {x, x.writer->sizes(both), value});
}

}  // namespace plait::onnx::writing
