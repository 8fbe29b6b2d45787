// Computing a concat's inputs where its result will have them, so that it copies nothing.
#pragma once

#include <optional>

#include "backend/cpu/lower.h"
#include "ir/graph.h"
#include "shape/symbols.h"

namespace plait::compiler {

/// The position, below `end`, of the concat in whose result the value may be kept, or `none`. Of
/// several it is the one with the most inputs, so that the others may be views of it.
int concat_to_fill(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value, int end);

/// Whether a value that would have the layout `alone` loses nothing by having that of `part`.
bool is_good_part(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value,
                  const Layout& alone, const Layout& part);

/// Where the concat's result has this input, or has it first.
ir::Narrow stretch_in_concat(const ir::Graph& graph, const ir::Node& concat, ir::ValueId input,
                             const Bindings& sizes);

/// The first value of which one of the concat's inputs is a slice.
std::optional<ir::ValueId> sliced_source(const ir::Graph& graph, const ir::Uses& uses,
                                         const ir::Node& concat);

/// The parts as one region, if they lie one after another along the axis.
std::optional<cpu::Region> joined_view(size_t axis, cpu::Regions parts);

/// Whether two regions of one shape have each element at the same place.
bool is_same_place(const cpu::Region& a, const cpu::Region& b);

}  // namespace plait::compiler
