// Field numbers are those of onnx.proto.
#include "onnx/proto.h"

#include <bit>
#include <cstring>

#include "base/fail.h"
#include "onnx/protobuf.h"

namespace plait::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's tensor data is little-endian");

using Reader = protozero::pbf_reader;

constexpr int deepest_nesting = 64;

std::string_view text(Reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

bool is_packed(const Reader& reader) {
  return reader.wire_type() == protozero::pbf_wire_type::length_delimited;
}

/// A repeated number may come packed or one field at a time.
template <class Add>
void read_integers(Reader& reader, Add add) {
  if (!is_packed(reader)) return add(reader.get_int64());
  for (const std::int64_t value : reader.get_packed_int64()) add(value);
}

template <class T>
void append_bytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::string_view standard_as_empty(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::pair<std::string, std::string> parse_entry(Reader reader) {
  std::pair<std::string, std::string> entry;
  while (reader.next()) {
    // First, since without NDEBUG the reader forgets its tag once the field is read.
    std::string& part = reader.tag() == 1 ? entry.first : entry.second;
    part = text(reader);
  }
  return entry;
}

TensorProto parse_tensor(Reader reader) {
  TensorProto tensor;
  std::string& typed = tensor.typed_data;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: read_integers(reader, [&](std::int64_t size) { tensor.dims.push_back(size); }); break;
      case 2: tensor.data_type = reader.get_int32(); break;
      case 4:
        is_packed(reader) ? void(typed += text(reader)) : append_bytes(typed, reader.get_float());
        break;
      case 10:
        is_packed(reader) ? void(typed += text(reader)) : append_bytes(typed, reader.get_double());
        break;
      case 5:
      case 7:
      case 11:
        tensor.typed_as_integers = true;
        read_integers(reader, [&](std::int64_t value) { append_bytes(typed, value); });
        break;
      case 6: tensor.string_data.push_back(text(reader)); break;
      case 8: tensor.name = text(reader); break;
      case 9: tensor.raw_data = text(reader); break;
      case 13: tensor.external_data.push_back(parse_entry(reader.get_message())); break;
      case 14: tensor.is_external = reader.get_enum() == 1; break;
      default: reader.skip();
    }
  }
  return tensor;
}

TensorProto parse_sparse_tensor(Reader reader) {
  TensorProto values;
  auto indices = std::make_unique<TensorProto>();
  Ints dims;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: values = parse_tensor(reader.get_message()); break;
      case 2: *indices = parse_tensor(reader.get_message()); break;
      case 3: read_integers(reader, [&](std::int64_t size) { dims.push_back(size); }); break;
      default: reader.skip();
    }
  }
  values.indices = std::move(indices);
  values.dense_dims = dims;
  return values;
}

GraphProto parse_graph(Reader reader, int depth);

AttributeProto parse_attribute(std::string_view bytes, int depth) {
  AttributeProto attribute;
  for (Reader reader(bytes.data(), bytes.size()); reader.next();) {
    switch (reader.tag()) {
      case 1: attribute.name = text(reader); break;
      case 2: attribute.f = reader.get_float(); break;
      case 3: attribute.i = reader.get_int64(); break;
      case 4: attribute.s = text(reader); break;
      case 5:
        attribute.t = std::make_unique<TensorProto>(parse_tensor(reader.get_message()));
        break;
      case 6:
        attribute.g = std::make_unique<GraphProto>(parse_graph(reader.get_message(), depth + 1));
        break;
      case 7:
        if (!is_packed(reader)) {
          attribute.floats.push_back(reader.get_float());
          break;
        }
        for (const float value : reader.get_packed_float()) attribute.floats.push_back(value);
        break;
      case 8:
        read_integers(reader, [&](std::int64_t value) { attribute.ints.push_back(value); });
        break;
      case 9: attribute.strings.emplace_back(text(reader)); break;
      case 20: attribute.type = reader.get_enum(); break;
      case 21: attribute.reference = text(reader); break;
      case 22:
        attribute.t = std::make_unique<TensorProto>(parse_sparse_tensor(reader.get_message()));
        break;
      default: reader.skip();
    }
  }
  if (attribute.type == AttributeProto::sparse_tensor) attribute.type = AttributeProto::tensor;
  if (!attribute.t && !attribute.g) attribute.wire = bytes;
  return attribute;
}

NodeProto parse_node(Reader reader, int depth) {
  NodeProto node;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: node.inputs.emplace_back(text(reader)); break;
      case 2: node.outputs.emplace_back(text(reader)); break;
      case 3: node.name = text(reader); break;
      case 4: op_type = text(reader); break;
      case 5: node.attributes.push_back(parse_attribute(text(reader), depth)); break;
      case 7: domain = text(reader); break;
      case 8: overload = text(reader); break;
      default: reader.skip();
    }
  }
  node.op = full_op_name(domain, op_type, overload);
  return node;
}

std::vector<ValueInfoProto::Dimension> parse_shape(Reader reader) {
  std::vector<ValueInfoProto::Dimension> shape;
  while (reader.next(1)) {
    ValueInfoProto::Dimension& dimension = shape.emplace_back();
    for (Reader field = reader.get_message(); field.next();) {
      switch (field.tag()) {
        case 1: dimension.value = field.get_int64(); break;
        case 2: dimension.param = text(field); break;
        case 3: dimension.denotation = text(field); break;
        default: field.skip();
      }
    }
  }
  return shape;
}

/// Of the types that nest, it reads a sequence of tensors, and an optional one of either.
void parse_type(Reader reader, ValueInfoProto& value) {
  constexpr int tensor = 1;
  constexpr int sequence = 4;
  constexpr int denotation = 6;
  constexpr int optional = 9;
  while (reader.next()) {
    const auto kind = static_cast<int>(reader.tag());
    const bool may_nest =
        !value.is_sequence && (kind == sequence || (kind == optional && !value.is_optional));
    if (kind != tensor && !may_nest) {
      kind == denotation ? void(value.denotation = text(reader)) : reader.skip();
      continue;
    }
    value.is_sequence = value.is_sequence || kind == sequence;
    value.is_optional = value.is_optional || kind == optional;
    for (Reader field = reader.get_message(); field.next();) {
      switch (field.tag()) {
        case 1:
          may_nest ? parse_type(field.get_message(), value)
                   : void(value.elem_type = field.get_int32());
          break;
        case 2: value.shape = parse_shape(field.get_message()); break;
        default: field.skip();
      }
    }
  }
}

ValueInfoProto parse_value_info(Reader reader) {
  ValueInfoProto value;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: value.name = text(reader); break;
      case 2: parse_type(reader.get_message(), value); break;
      default: reader.skip();
    }
  }
  return value;
}

GraphProto parse_graph(Reader reader, int depth) {
  if (depth > deepest_nesting)
    fail(ErrorKind::unsupported, "its graphs nest more than {} deep", deepest_nesting);
  GraphProto graph;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: graph.nodes.push_back(parse_node(reader.get_message(), depth)); break;
      case 5: graph.initializers.push_back(parse_tensor(reader.get_message())); break;
      case 11: graph.inputs.push_back(parse_value_info(reader.get_message())); break;
      case 12: graph.outputs.push_back(parse_value_info(reader.get_message())); break;
      case 13: graph.value_info.push_back(parse_value_info(reader.get_message())); break;
      case 15: graph.initializers.push_back(parse_sparse_tensor(reader.get_message())); break;
      default: reader.skip();
    }
  }
  return graph;
}

void parse_opset(Reader reader, Opsets& opsets) {
  std::string_view domain;
  std::int64_t version = 0;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: domain = text(reader); break;
      case 2: version = reader.get_int64(); break;
      default: reader.skip();
    }
  }
  opsets[std::string(standard_as_empty(domain))] = version;
}

void parse_function(Reader reader, ModelProto& model) {
  FunctionProto function;
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  while (reader.next()) {
    switch (reader.tag()) {
      case 1: name = text(reader); break;
      case 4: function.body.inputs.emplace_back().name = text(reader); break;
      case 5: function.body.outputs.emplace_back().name = text(reader); break;
      case 7: function.body.nodes.push_back(parse_node(reader.get_message(), 0)); break;
      case 9: parse_opset(reader.get_message(), function.opsets); break;
      case 10: domain = text(reader); break;
      case 11: function.defaults.push_back(parse_attribute(text(reader), 0)); break;
      case 13: overload = text(reader); break;
      default: reader.skip();
    }
  }
  model.functions[full_op_name(domain, name, overload)] = std::move(function);
}

}  // namespace

std::string full_op_name(std::string_view domain, std::string_view op_type,
                         std::string_view overload) {
  std::string name(standard_as_empty(domain));
  name.append(name.empty() ? "" : ".").append(op_type);
  return overload.empty() ? name : name.append(":").append(overload);
}

ModelProto parse_model(std::string_view bytes, std::int64_t file_size) {
  if (bytes.empty()) fail(ErrorKind::value, "not an ONNX model: it is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    fail(ErrorKind::value, "not an ONNX model, but a Git LFS pointer to one: run `git lfs pull`");
  }
  ModelProto model;
  // Every writer puts the IR version first, which tells a damaged model from some other file.
  const bool starts_as_model =
      bytes[0] == 8 && (bytes.size() == 1 || (bytes[1] > 0 && bytes[1] < 64));
  bool has_graph = false;
  bool has_opsets = false;
  bool ends_early = false;
  try {
    for (Reader reader(bytes.data(), bytes.size()); reader.next();) {
      has_opsets = has_opsets || reader.tag() == 8;
      has_graph = has_graph || reader.tag() == 7;
      switch (reader.tag()) {
        case 2: model.producer.insert(0, text(reader)); break;
        case 3: model.producer.append(" ").append(text(reader)); break;
        case 7: model.graph = parse_graph(reader.get_message(), 0); break;
        case 8: parse_opset(reader.get_message(), model.opsets); break;
        case 25: parse_function(reader.get_message(), model); break;
        default: reader.skip();
      }
    }
  } catch (const protozero::end_of_buffer_exception&) {
    ends_early = true;
  } catch (const protozero::exception&) {
    fail(ErrorKind::value, "{}",
         starts_as_model ? "the ONNX model is damaged" : "not an ONNX model");
  }
  if (has_graph && has_opsets && !ends_early) return model;
  if (!starts_as_model) fail(ErrorKind::value, "not an ONNX model");
  fail(ErrorKind::value, "the ONNX model is cut short or damaged: it ends after {} bytes, {}",
       file_size,
       ends_early  ? "inside a field"
       : has_graph ? "with no opset"
                   : "with no graph");
}

}  // namespace plait::onnx
