// Models: loaded from ONNX or recorded from a function, and run as one plan.
#pragma once

#include <plait/detail/tensor_function.h>

#include <filesystem>

namespace plait {

/// The type and shape of a model's input or output. A size may be a name, such as "batch".
struct Spec {
  DType dtype = float32;
  Shape shape = {};
  std::string name = {};
  // Only an ONNX file gives these.
  /// Nothing is said of the shape, not even its rank.
  bool any_shape = false;
  /// A list of tensors. In C++ they go by the names "name[0]", "name[1]" and so on.
  bool is_sequence = false;
  /// It may be left out.
  bool is_optional = false;
  /// ONNX's words for what it is, such as "IMAGE", and for its axes, such as "DATA_BATCH". The list
  /// may be empty.
  std::string denotation = {};
  std::vector<std::string> axis_denotations = {};
};
std::string to_string(const Spec& spec);

/// `bfloat16` rounds the operands of float32 products and convolutions, and still sums in float32.
enum class Precision : std::uint8_t { float32, bfloat16 };

struct ModelOptions {
  /// False runs the graph op by op, with no rewrites.
  bool optimize = true;
  /// The most threads that one run may use; 0 for as many as `set_threads` allows.
  int threads = 0;
  /// For `compile`: the names of the outputs. For `load_model`: as for `Model::cut`.
  std::vector<std::string> outputs = {};
  /// For `load_model`: as for `Model::cut`. What is cut away may have ops that Plait lacks.
  std::vector<std::string> inputs = {};
  /// Where it runs. It takes inputs from there or from the CPU, and if all come from the CPU its
  /// results go back there.
  Device device = Device::cpu;
  Precision precision = Precision::float32;
};

struct RunnerOptions {
  /// Pairs of an input and the output that feeds it on the next run. Neither is seen by the caller.
  std::vector<std::pair<std::string, std::string>> state = {};
  /// For those inputs. The default is zeros, with a size of 0 for a name that no other input has.
  NamedTensors initial = {};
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

  /// Writes a standard ONNX file. Weights past 2 GB go beside it, under its name and ".data".
  void save(const std::filesystem::path& path) const;

  /// The names of a loaded model's inner values, in order.
  std::vector<std::string> values() const;
  /// The part of a loaded model that gives the values `outputs`, with the values `inputs` fed from
  /// outside. An empty list keeps the model's own. Inputs that the part still needs stay.
  Model cut(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) const;
  /// The model with numbers for these named sizes, and constants in place of these inputs.
  Model fix(const NamedSizes& sizes, const NamedTensors& inputs = {}) const;

  // For the layers of Plait itself.
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

enum class Feed : std::uint8_t { copy, borrow };

/// One stream of runs, for one thread at a time. A run that fails or is cancelled leaves the
/// carried state as it was.
class Runner {
 public:
  Runner(Model model, const RunnerOptions& options);
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  ~Runner();

  NamedTensors run(const NamedTensors& feed);

  /// Begins a run in steps, in place of any other. What is borrowed must not change until it ends.
  void start(const NamedTensors& feed, Feed inputs = Feed::copy);
  /// Works for about this long, and says whether there is more to do.
  bool step(double budget_ms);
  /// Those of the run that has just ended.
  const NamedTensors& outputs() const;

  /// Makes the run that is under way throw, as soon as it can. Any thread may call this.
  void cancel();
  /// Goes back to before the first run.
  void reset();
  const Model& model() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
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
