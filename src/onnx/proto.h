// The parts of onnx.proto that Plait reads. Text and tensor data point into the file's bytes.
#pragma once

#include <plait/size.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace plait::onnx {

struct GraphProto;

struct TensorProto {
  std::string_view name;
  int data_type = 0;
  Ints dims;
  std::optional<std::string_view> raw_data;
  /// The typed fields, in their little-endian bytes. Integers of any type take eight each.
  std::string typed_data;
  bool typed_as_integers = false;
  bool is_external = false;
  std::vector<std::pair<std::string_view, std::string_view>> external_data;
};

struct AttributeProto {
  enum Type { real = 1, integer = 2, text = 3, tensor = 4, graph = 5, reals = 6, integers = 7 };

  std::string_view name;
  int type = 0;
  float f = 0;
  std::int64_t i = 0;
  std::string_view s;
  std::unique_ptr<TensorProto> t;
  std::unique_ptr<GraphProto> g;
  std::vector<float> floats;
  std::vector<std::int64_t> ints;
};

struct NodeProto {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;  ///< empty for ai.onnx
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Dimension {
    std::int64_t value = -1;
    std::string_view param;
  };

  std::string_view name;
  bool is_tensor = false;
  int elem_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  bool has_sparse_initializers = false;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

struct ModelProto {
  /// Of the ai.onnx domain, if the model imports it.
  std::optional<std::int64_t> opset;
  GraphProto graph;
};

/// Bytes that are cut short, or are no ONNX model, are an error that says which.
ModelProto parse_model(std::string_view bytes);

}  // namespace plait::onnx
