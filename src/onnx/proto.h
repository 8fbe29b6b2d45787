// The parts of onnx.proto that Plait reads.
#pragma once

#include <plait/tensor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace plait::onnx {

struct GraphProto;

struct TensorProto {
  std::string name;
  int data_type = 0;
  Ints dims;
  /// It points into the parsed bytes, as `string_data` does.
  std::optional<std::string_view> raw_data;
  std::vector<std::string_view> string_data;
  /// The typed fields, in their little-endian bytes. Integers of any type take eight each.
  std::string typed_data;
  bool typed_as_integers = false;
  bool is_external = false;
  std::vector<std::pair<std::string, std::string>> external_data;
  /// For a sparse tensor: where its values go, in a tensor of these sizes.
  std::unique_ptr<TensorProto> indices;
  Ints dense_dims;

  /// What `load_tensors` makes of all that.
  Tensor value;
};

struct AttributeProto {
  enum Type {
    real = 1,
    integer = 2,
    text = 3,
    tensor = 4,
    graph = 5,
    reals = 6,
    integers = 7,
    texts = 8,
    sparse_tensor = 11,
  };

  std::string name;
  /// Within a function: the attribute of the call that stands for this one.
  std::string reference;
  int type = 0;
  float f = 0;
  std::int64_t i = 0;
  std::string s;
  std::unique_ptr<TensorProto> t;
  std::unique_ptr<GraphProto> g;
  std::vector<float> floats;
  std::vector<std::int64_t> ints;
  std::vector<std::string> strings;
  /// As it stood in the file, unless it holds a tensor or a graph.
  std::string wire;
};

struct NodeProto {
  std::string name;
  /// After its domain and a dot, unless that is ai.onnx, and before a colon and any overload.
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Dimension {
    std::int64_t value = -1;
    std::string param;
    std::string denotation;
  };

  std::string name;
  bool is_optional = false;
  bool is_sequence = false;
  /// 0 unless it is a tensor, or a sequence of them.
  int elem_type = 0;
  std::optional<std::vector<Dimension>> shape;
  std::string denotation;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_info;
};

/// Versions by domain. That of ai.onnx has the empty name.
using Opsets = std::map<std::string, std::int64_t>;

struct FunctionProto {
  Opsets opsets;
  GraphProto body;
  std::vector<AttributeProto> defaults;
};

struct ModelProto {
  std::string producer;
  Opsets opsets;
  GraphProto graph;
  /// By the `op` of the nodes that call them.
  std::map<std::string, FunctionProto, std::less<>> functions;
};

/// A NodeProto's `op`.
std::string full_op_name(std::string_view domain, std::string_view op_type,
                         std::string_view overload = {});

/// Bytes that are cut short, or are no ONNX model, are an error that says which. It gives
/// `file_size`, since the bytes may be only the outline of a file.
ModelProto parse_model(std::string_view bytes, std::int64_t file_size);

}  // namespace plait::onnx
