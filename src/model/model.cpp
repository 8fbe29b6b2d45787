// Running, preparing and explaining a Model.
#include <algorithm>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "compiler/explain.h"
#include "compiler/inline.h"
#include "model/signature.h"
#include "model/state.h"
#include "tensor/recording.h"

namespace plait {
namespace {

/// A run's memory, and the model's limit on threads, for the length of one call.
class Call {
 public:
  explicit Call(Model::State& model)
      : model_(model), memory_(model.borrow_memory()), limit_(model.options.threads) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { model_.give_back(std::move(memory_)); }

  /// The inputs, in order, go here.
  std::vector<const Tensor*>& tensors() { return memory_->tensors; }

  NamedTensors run() {
    NamedTensors named;
    const auto add = [&](Tensor result) {
      named.add(model_.outputs[named.size()].name, std::move(result));
    };
    if (Recording::current() != nullptr) {
      std::vector<Tensor> inputs;
      for (const Tensor* input : tensors()) inputs.push_back(*input);
      for (const Tensor& result :
           compiler::inline_graph(*model_.graph, inputs, bind_inputs(model_.inputs, tensors())))
        add(detached(result));
      return named;
    }
    const Bindings sizes = take_inputs();
    execute(sizes,
            [](size_t /*index*/, const Layout& type) { return allocate(type.dtype, type.shape); });
    for (Array& result : memory_->outputs) add(Tensor(std::move(result)));
    return named;
  }

  void run_into(const NamedTensors& out) {
    const Bindings sizes = take_inputs();
    order_by_name("output", model_.outputs, out, tensors());
    execute(sizes, [this](size_t index, const Layout& type) { return memory_for(index, type); });
    for (size_t i = 0; i < tensors().size(); ++i) {
      const Array& target = tensors()[i]->array();
      if (memory_->outputs[i].data != target.data) copy_elements(memory_->outputs[i], target);
    }
  }

 private:
  Bindings take_inputs() {
    Bindings sizes = bind_inputs(model_.inputs, tensors());
    memory_->inputs.clear();
    for (const Tensor* input : tensors()) memory_->inputs.push_back(&input->elements("run"));
    return sizes;
  }

  void execute(const Bindings& sizes, const compiler::Executable::OutputMaker& make_output) {
    model_.executable().run(memory_->inputs, sizes, memory_->workspace, make_output,
                            memory_->outputs);
  }

  /// The caller's own tensor, if the plan can write there as it goes.
  Array memory_for(size_t index, const Layout& type) {
    const Array& target = tensors()[index]->elements("run");
    const std::string& name = model_.outputs[index].name;
    if (target.dtype != type.dtype || target.shape != type.shape) {
      fail(target.dtype != type.dtype ? ErrorKind::type : ErrorKind::value,
           "output {} must be {}{}, but is {}{}", quote(name), type.dtype, type.shape, target.dtype,
           target.shape);
    }
    if (target.read_only) fail(ErrorKind::value, "output {} is read-only", quote(name));
    const auto overlaps = [&](const Array* other) { return may_overlap(*other, target); };
    bool is_apart = is_contiguous(target) && std::ranges::none_of(memory_->inputs, overlaps);
    for (size_t other = 0; other < tensors().size(); ++other) {
      is_apart = is_apart && (other == index || !overlaps(&tensors()[other]->elements("run")));
    }
    return is_apart ? target : allocate(type.dtype, type.shape);
  }

  Model::State& model_;
  std::unique_ptr<RunMemory> memory_;
  ThreadLimit limit_;
};

/// The plan for row-major inputs, or null if a named size has no value.
std::shared_ptr<const compiler::Plan> plan_for(Model::State& model,
                                               const Model::NamedSizes& values) {
  Shape symbols;
  for (const Spec& input : model.inputs) {
    for (const Size size : input.shape) collect_symbols(size, symbols);
  }
  for (const auto& [name, value] : values) {
    if (!contains(symbols, name)) {
      fail(ErrorKind::value, "the model has no size named {}. Its named sizes are {}", quote(name),
           symbols);
    }
    if (value < 0)
      fail(ErrorKind::value, "the size {} must not be negative, but is {}", quote(name), value);
  }
  const ThreadLimit limit(model.options.threads);
  const compiler::Executable& executable = model.executable();
  Bindings sizes;
  for (const Size symbol : symbols) {
    const auto found =
        std::ranges::find(values, to_string(symbol), &Model::NamedSizes::value_type::first);
    if (found == values.end()) return nullptr;
    sizes.bind(symbol, found->second);
  }
  std::vector<Layout> layouts;
  for (const Spec& input : model.inputs)
    layouts.push_back(dense_layout(input.dtype, sizes(input.shape)));
  std::vector<const Layout*> inputs;
  for (const Layout& layout : layouts) inputs.push_back(&layout);
  return executable.prepare(inputs, sizes);
}

}  // namespace

const std::vector<Spec>& Model::inputs() const { return state_->inputs; }
const std::vector<Spec>& Model::outputs() const { return state_->outputs; }

NamedTensors Model::run(const NamedTensors& feed) const {
  Call call(*state_);
  order_by_name("input", inputs(), feed, call.tensors());
  return call.run();
}

void Model::run(const NamedTensors& feed, const NamedTensors& out) const {
  Call call(*state_);
  order_by_name("input", inputs(), feed, call.tensors());
  call.run_into(out);
}

NamedTensors Model::operator()(std::span<const Tensor> inputs) const {
  Call call(*state_);
  call.tensors().clear();
  for (const Tensor& input : inputs) call.tensors().push_back(&input);
  return call.run();
}

void Model::prepare(const NamedSizes& sizes) const { plan_for(*state_, sizes); }

std::string Model::explain(const NamedSizes& sizes) const {
  const std::shared_ptr<const compiler::Plan> plan = plan_for(*state_, sizes);
  return compiler::explain(state_->executable().graph(), inputs(), outputs(), plan.get());
}

}  // namespace plait
