// An ONNX model in memory. It depends on no file, and can be recorded any number of times.
#pragma once

#include <plait/custom_ops.h>
#include <plait/model.h>

#include <set>

#include "onnx/proto.h"

namespace plait::onnx {

struct Source {
  ModelProto proto;
  /// Those that were registered when it was read.
  std::map<std::string, OpFunction, std::less<>> custom_ops;
};

/// The part of a graph that some of its values need.
struct Part {
  /// It stops at `given`, whose values come from elsewhere.
  Part(const GraphProto& graph, const std::vector<std::string>& outputs,
       const std::vector<std::string>& given);

  std::vector<const NodeProto*> nodes;  ///< in order
  std::set<std::string_view> reads;
};

/// Calls `visit` on the names that a node reads, within its graphs too.
void for_each_read(const NodeProto& node, const std::function<void(std::string_view)>& visit);

/// Calls `visit` on these nodes, those of their graphs, and once on those of each function called.
void for_each_node(const Source& source, const std::vector<const NodeProto*>& nodes,
                   const std::function<void(const NodeProto&)>& visit);

std::set<std::string> unsupported_ops(const Source& source,
                                      const std::vector<const NodeProto*>& nodes);

/// The inputs that are not also initialisers, which older exporters list as both.
std::vector<const ValueInfoProto*> open_inputs(const GraphProto& graph);

/// What the file declares. A type that Plait lacks is an error.
Spec spec_of(const ValueInfoProto& value);
/// The same for any value, if the file declares it.
std::optional<Spec> declared_spec(const GraphProto& graph, const std::string& name);

/// The model with the ops that are registered now. Its tensors still point into `bytes`.
std::shared_ptr<Source> parse_source(std::string_view bytes, std::int64_t file_size);

}  // namespace plait::onnx
