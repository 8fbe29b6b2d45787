// Models: loaded from ONNX or recorded from a function, and run as one plan.
#pragma once

#include <plait/detail/tensor_function.h>

#include <filesystem>

namespace plait {

namespace detail {
class RandomSource;
}

/// The type and shape of a model's input or output. A size may be a name, such as "batch".
struct Spec {
  DType dtype = float32;
  Shape shape;
  std::string name = {};
};
std::string to_string(const Spec& spec);

struct ModelOptions {
  /// False runs the graph op by op, with no rewrites.
  bool optimize = true;
  /// The most threads that one run may use; 0 for as many as `set_threads` allows.
  int threads = 0;
  /// For `compile`: the names of the outputs.
  std::vector<std::string> outputs = {};
};

struct RunnerOptions {
  /// Makes the model's random numbers the same from one Runner to the next.
  std::optional<std::uint64_t> seed = {};
};

class Runner;

/// An immutable model. Copies share it, and any number of threads may run it at once.
class Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}

  const std::vector<Spec>& inputs() const;
  const std::vector<Spec>& outputs() const;

  /// Runs on inputs given by name. The results belong to the caller.
  /// Inside `compile`, this records the model's ops instead.
  NamedTensors run(const NamedTensors& feed) const;
  /// Writes every output into the tensor of its name in `out`. Once warm, it allocates nothing.
  void run(const NamedTensors& feed, const NamedTensors& out) const;

  /// Runs on inputs given in order.
  NamedTensors operator()(std::span<const Tensor> inputs) const;
  template <std::convertible_to<Tensor>... Inputs>
  NamedTensors operator()(const Inputs&... inputs) const {
    const std::array<Tensor, sizeof...(Inputs)> all = {Tensor(inputs)...};
    return (*this)(std::span<const Tensor>(all));
  }

  /// A stream of runs of this model.
  Runner runner(const RunnerOptions& options = {}) const;

  /// A value for a named size.
  using NamedSizes = std::vector<std::pair<std::string, std::int64_t>>;

  /// Does now what the first run would do: rewrites the graph and, if every named size has a
  /// value, chooses kernels and packs weights.
  void prepare(const NamedSizes& sizes = {}) const;
  /// The plan as text: its layers and, if every named size has a value, their kernels and memory.
  std::string explain(const NamedSizes& sizes = {}) const;

 private:
  std::shared_ptr<State> state_;
};

/// One stream of runs, for one thread at a time.
class Runner {
 public:
  Runner(Model model, const RunnerOptions& options);

  NamedTensors run(const NamedTensors& feed);
  /// Goes back to before the first run.
  void reset();

 private:
  Model model_;
  RunnerOptions options_;
  std::shared_ptr<detail::RandomSource> random_;
};

/// Reads an ONNX file. The model does not depend on the file afterwards.
Model load_model(const std::filesystem::path& path, const ModelOptions& options = {});
/// The same from a file's bytes.
Model load_model(std::span<const std::byte> bytes, const ModelOptions& options = {});

/// Calls `function` once on recorded tensors, and makes a model of the ops that it used.
Model compile(const TensorFunction& function, const std::vector<Spec>& specs,
              const ModelOptions& options = {});

/// `compile(function, specs..., options)`, for a function with one parameter for each Spec.
/// The options may be left out.
template <class Function, class... Arguments>
  requires((std::same_as<Arguments, Spec> || std::same_as<Arguments, ModelOptions>) && ...)
Model compile(Function function, const Arguments&... arguments) {
  std::vector<Spec> specs;
  ModelOptions options;
  [[maybe_unused]] const auto collect = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Spec>) {
      specs.push_back(argument);
    } else {
      options = argument;
    }
  };
  (collect(arguments), ...);
  constexpr std::size_t arity = (std::size_t{std::is_same_v<Arguments, Spec>} + ... + 0);
  return compile(detail::to_tensor_function<arity>(function), specs, options);
}

}  // namespace plait
