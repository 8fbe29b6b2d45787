#include <plait/c_api.h>
#include <unistd.h>

#include <limits>
#include <protozero/pbf_writer.hpp>
#include <thread>

#include "support/checks.h"

namespace plait::testing {
namespace {

using CModel = std::unique_ptr<plait_model, decltype(&plait_model_free)>;
using CRunner = std::unique_ptr<plait_runner, decltype(&plait_runner_free)>;
using Floats = std::vector<float>;

::testing::AssertionResult gives(plait_status expected, const char* text, plait_status status) {
  if (status == expected && std::string_view(plait_last_error()).contains(text))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "status " << status << ": " << plait_last_error();
}
#define EXPECT_SUCCESS(call) EXPECT_TRUE(gives(PLAIT_OK, "", call))

/// A vector of the caller's, as a list of one tensor.
struct CVector {
  explicit CVector(Floats initial) : elements(std::move(initial)) {}

  Floats elements;
  int64_t size = std::ssize(elements);
  DLTensor tensor{elements.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, nullptr, 0};
  const DLTensor* list = &tensor;
};

/// The elements of a result, which is then deleted.
Floats taken(DLManagedTensorVersioned* result) { return from_dlpack(result).to_vector<float>(); }

CModel through_a_file(const Model& model) {
  const std::string path = ::testing::TempDir() + "plait_c_" + std::to_string(getpid()) + ".onnx";
  model.save(path);
  plait_model* loaded = nullptr;
  EXPECT_SUCCESS(plait_model_load(path.c_str(), nullptr, &loaded));
  std::filesystem::remove(path);
  return {loaded, plait_model_free};
}

CModel doubler() {
  return through_a_file(compile([](const Tensor& x) { return x * 2; }, Spec{float32, {"n"}, "x"},
                                ModelOptions{.outputs = {"y"}}));
}

CRunner runner_for(const CModel& model, const plait_runner_options* options = nullptr) {
  plait_runner* runner = nullptr;
  EXPECT_SUCCESS(plait_runner_create(model.get(), options, &runner));
  return {runner, plait_runner_free};
}

/// The ONNX bytes of `y = op(a, b)`, for two floats each in the file `location`.
std::string with_external_weights(const char* op, const char* location = "weights.bin") {
  std::string bytes;
  protozero::pbf_writer model(bytes);
  protozero::pbf_writer(model, 8).add_int64(2, 18);  // the opset
  protozero::pbf_writer graph(model, 7);
  {
    protozero::pbf_writer node(graph, 1);
    for (const char* input : {"a", "b"}) node.add_string(1, input);
    node.add_string(2, "y");
    node.add_string(4, op);
  }
  for (const auto& [name, offset] : {std::pair{"a", "1"}, {"b", "9"}}) {
    protozero::pbf_writer tensor(graph, 5);
    tensor.add_int64(1, 2);  // its size
    tensor.add_int32(2, 1);  // float32
    tensor.add_string(8, name);
    tensor.add_enum(14, 1);  // external
    for (const auto& [key, value] :
         {std::pair{"location", location}, {"offset", offset}, {"length", "8"}}) {
      protozero::pbf_writer entry(tensor, 13);
      entry.add_string(1, key);
      entry.add_string(2, value);
    }
  }
  protozero::pbf_writer(graph, 12).add_string(1, "y");
  graph.commit();
  return bytes;
}

TEST(CApi, DescribesAModel) {
  const CModel model = doubler();
  EXPECT_EQ(plait_model_input_count(model.get()), 1U);
  EXPECT_EQ(plait_model_output_count(model.get()), 1U);
  plait_spec spec{};
  spec.struct_size = sizeof spec;
  EXPECT_SUCCESS(plait_model_input(model.get(), 0, &spec));
  EXPECT_STREQ(spec.name, "x");
  EXPECT_EQ(std::tuple(+spec.type_code, +spec.type_bits, spec.ndim), std::tuple(2, 32, 1));
  EXPECT_EQ(spec.shape[0], -1);
  EXPECT_STREQ(spec.size_names[0], "n");
  EXPECT_TRUE(gives(PLAIT_ERROR_INDEX, "index is 1", plait_model_output(model.get(), 1, &spec)));

  // An older caller's struct ends sooner, and nothing after it is touched.
  spec.struct_size = offsetof(plait_spec, shape);
  spec.shape = nullptr;
  EXPECT_SUCCESS(plait_model_output(model.get(), 0, &spec));
  EXPECT_STREQ(spec.name, "y");
  EXPECT_EQ(spec.shape, nullptr);
  spec.struct_size = 0;
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "struct_size", plait_model_input(model.get(), 0, &spec)));
}

TEST(CApi, ResultsOutliveTheModelAndTheInputs) {
  DLManagedTensorVersioned* result = nullptr;
  {
    const CModel same =
        through_a_file(compile([](const Tensor& x) { return x; }, Spec{float32, {3}}));
    EXPECT_SUCCESS(plait_model_prepare(same.get()));
    CVector x({1, 2, 3});
    EXPECT_SUCCESS(plait_model_run(same.get(), &x.list, 1, &result, 1));
    x.elements[0] = 0;
  }
  EXPECT_EQ(taken(result), (Floats{1, 2, 3}));
}

TEST(CApi, RunsBetweenStridedTensorsOfTheCaller) {
  CVector x({1, 2, 3});
  CVector y({0, 0, 0, 0, 0});
  int64_t backwards = -1;
  int64_t apart = 2;
  x.tensor.byte_offset = 2 * sizeof(float);
  x.tensor.strides = &backwards;
  y.size = 3;
  y.tensor.strides = &apart;
  EXPECT_SUCCESS(plait_model_run_into(doubler().get(), &x.list, 1, &y.list, 1));
  EXPECT_EQ(y.elements, (Floats{6, 0, 4, 0, 2}));
}

TEST(CApi, RefusesWrongTensors) {
  const CModel model = doubler();
  CVector x({1, 2, 3});
  const auto run = [&](size_t inputs = 1, size_t outputs = 1) {
    DLManagedTensorVersioned stale;
    std::array results = {&stale, &stale};
    const plait_status status =
        plait_model_run(model.get(), &x.list, inputs, results.data(), outputs);
    EXPECT_EQ(results[0], nullptr);
    return status;
  };
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "inputs must have 1 places", run(0)));
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "outputs must have 1 places", run(1, 2)));
  const CVector short_result({0});
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "must be float32",
                    plait_model_run_into(model.get(), &x.list, 1, &short_result.list, 1)));
  x.tensor.dtype.code = kDLInt;
  EXPECT_TRUE(gives(PLAIT_ERROR_TYPE, "int32", run()));
  x.size = std::numeric_limits<int64_t>::max() / 2;
  EXPECT_TRUE(gives(PLAIT_ERROR_MEMORY, "too large", run()));
  x.tensor.device.device_type = kDLVulkan;
  EXPECT_TRUE(gives(PLAIT_ERROR_UNSUPPORTED, "inputs[0]", run()));
  x.tensor.shape = nullptr;
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "shape is null", run()));
  x.list = nullptr;
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "\"x\"", run()));
}

TEST(CApi, RefusesNullHandles) {
  int32_t more = 0;
  plait_model* model = nullptr;
  plait_runner* runner = nullptr;
  for (const plait_status status :
       {plait_model_load(nullptr, nullptr, &model), plait_model_load("x", nullptr, nullptr),
        plait_model_load_memory(nullptr, 1, nullptr, &model), plait_model_prepare(nullptr),
        plait_model_input(nullptr, 0, nullptr), plait_model_run(nullptr, nullptr, 0, nullptr, 1),
        plait_model_run_into(nullptr, nullptr, 0, nullptr, 0),
        plait_runner_create(nullptr, nullptr, &runner),
        plait_runner_run(nullptr, nullptr, 0, nullptr, 0),
        plait_runner_start(nullptr, nullptr, 0, 0), plait_runner_step(nullptr, 1, &more),
        plait_runner_outputs(nullptr, nullptr, 0), plait_runner_cancel(nullptr),
        plait_runner_reset(nullptr)})
    EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "is null", status));
  plait_model_free(nullptr);
  plait_runner_free(nullptr);
}

TEST(CApi, ReportsWhyAModelDoesNotLoad) {
  plait_model* model = nullptr;
  EXPECT_TRUE(gives(PLAIT_ERROR_NOT_FOUND, "absent.onnx",
                    plait_model_load("absent.onnx", nullptr, &model)));
  EXPECT_TRUE(gives(PLAIT_ERROR_IO, "directory", plait_model_load(".", nullptr, &model)));
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "", plait_model_load_memory("text", 4, nullptr, &model)));
  struct {
    plait_model_options known;
    size_t newer;
  } options{};
  options.known.struct_size = sizeof options;
  EXPECT_TRUE(gives(PLAIT_ERROR_NOT_FOUND, "", plait_model_load("absent", &options.known, &model)));
  options.newer = 1;
  EXPECT_TRUE(
      gives(PLAIT_ERROR_UNSUPPORTED, "newer", plait_model_load("absent", &options.known, &model)));
  EXPECT_EQ(model, nullptr);
}

TEST(CApi, AsksOnceForEachExternalFile) {
  struct Assets {
    std::string weights;
    int calls = 0;
  } assets;
  const std::array<float, 4> weights = {1, 2, 30, 40};
  assets.weights = "?" + std::string(reinterpret_cast<const char*>(weights.data()), sizeof weights);
  plait_model_options options{};
  options.struct_size = sizeof options;
  plait_model* model = nullptr;
  const auto load = [&](const std::string& bytes) {
    return plait_model_load_memory(bytes.data(), bytes.size(), &options, &model);
  };
  const std::string sum = with_external_weights("Add");
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "set external_file", load(sum)));

  options.external_context = &assets;
  options.external_file = [](void* context, const char* name, const void** bytes, size_t* size) {
    auto& own = *static_cast<Assets*>(context);
    ++own.calls;
    *bytes = own.weights.data();
    *size = own.weights.size();
    return std::string_view(name) == "weights.bin" ? 0 : 1;
  };
  EXPECT_SUCCESS(load(sum));
  const CModel loaded(model, plait_model_free);
  EXPECT_EQ(assets.calls, 1);
  EXPECT_TRUE(gives(PLAIT_ERROR_UNSUPPORTED, "Unheard", load(with_external_weights("Unheard"))));
  EXPECT_TRUE(gives(PLAIT_ERROR_NOT_FOUND, "other", load(with_external_weights("Add", "other"))));
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "not inside", load(with_external_weights("Add", "../w"))));
  assets.weights.assign(16, '\0');
  EXPECT_TRUE(gives(PLAIT_ERROR_VALUE, "cut short", load(sum)));
  options.external_file = [](void*, const char*, const void**, size_t*) -> int32_t { throw 1; };
  EXPECT_TRUE(gives(PLAIT_ERROR_INTERNAL, "unknown type", load(sum)));

  DLManagedTensorVersioned* result = nullptr;
  EXPECT_SUCCESS(plait_model_run(loaded.get(), nullptr, 0, &result, 1));
  EXPECT_EQ(taken(result), (Floats{31, 42}));
}

TEST(CApi, ARunnerCarriesStateAndOutlivesItsModel) {
  const auto add = [](const Tensor& total, const Tensor& x) {
    return std::vector{total + x, total * x};
  };
  CVector first({10, 20});
  const char* const input = "total";
  const char* const output = "sum";
  const plait_runner_options options{sizeof options, 1, &input, &output, &first.list, nullptr};
  const CRunner runner =
      runner_for(through_a_file(compile(add, Spec{float32, {2}, "total"}, Spec{float32, {2}, "x"},
                                        ModelOptions{.outputs = {"sum", "product"}})),
                 &options);
  first.elements[0] = 0;
  const CVector x({1, 2});
  const auto run = [&] {
    const std::array<const DLTensor*, 2> inputs = {nullptr, x.list};
    std::array<DLManagedTensorVersioned*, 2> results{};
    EXPECT_SUCCESS(plait_runner_run(runner.get(), inputs.data(), 2, results.data(), 2));
    EXPECT_EQ(results[0], nullptr);
    return taken(results[1]);
  };
  EXPECT_EQ(run(), (Floats{10, 40}));
  EXPECT_EQ(run(), (Floats{11, 44}));
  EXPECT_SUCCESS(plait_runner_reset(runner.get()));
  EXPECT_EQ(run(), (Floats{10, 40}));
}

TEST(CApi, StepsReadABorrowedInputWhereItLies) {
  const CRunner runner = runner_for(doubler());
  DLManagedTensorVersioned* result = nullptr;
  EXPECT_TRUE(
      gives(PLAIT_ERROR_VALUE, "no outputs", plait_runner_outputs(runner.get(), &result, 1)));
  for (const int32_t borrow : {0, 1}) {
    CVector x({1, 2, 3});
    int64_t backwards = -1;
    x.tensor.data = &x.elements.back();
    x.tensor.strides = &backwards;
    EXPECT_SUCCESS(plait_runner_start(runner.get(), &x.list, 1, borrow));
    x.elements[0] = 50;  // only a run that made no copy can see this
    for (int32_t more = 1; more != 0;) EXPECT_SUCCESS(plait_runner_step(runner.get(), 0, &more));
    EXPECT_SUCCESS(plait_runner_outputs(runner.get(), &result, 1));
    EXPECT_EQ(taken(result), (Floats{6, 4, borrow != 0 ? 100.0F : 2.0F}));
  }
}

TEST(CApi, AnotherThreadCancelsAndHasItsOwnMessage) {
  const CRunner runner = runner_for(doubler());
  const CVector x(Floats(1 << 20));
  EXPECT_SUCCESS(plait_runner_start(runner.get(), &x.list, 1, 1));
  EXPECT_EQ(plait_set_threads(-1), PLAIT_ERROR_VALUE);
  std::thread([&] {
    EXPECT_STREQ(plait_last_error(), "");
    EXPECT_SUCCESS(plait_runner_cancel(runner.get()));
  }).join();
  int32_t more = 1;
  EXPECT_TRUE(gives(PLAIT_ERROR_CANCELLED, "cancelled", plait_runner_step(runner.get(), 9, &more)));
  EXPECT_EQ(more, 0);
}

TEST(CApi, SetsThreads) {
  EXPECT_SUCCESS(plait_set_threads(3));
  EXPECT_EQ(plait_get_threads(), 3);
  EXPECT_SUCCESS(plait_set_threads(0));
  EXPECT_EQ(plait_c_api_version(), PLAIT_C_API_VERSION);
}

}  // namespace
}  // namespace plait::testing
