// Times calls from C++: small eager ops with and without Typed, loops over a View, and each model
// of a folder that zoo.py exported.
//
//   plait_bench [Google Benchmark's options] [FOLDER]
#include <benchmark/benchmark.h>
#include <plait/typed.h>

#include <iostream>
#include <numeric>

namespace fs = std::filesystem;
namespace pl = plait;

namespace {

template <class Call>
void add_case(const std::string& name, const Call& call) {
  const auto body = [call](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(call());
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->UseRealTime();
}

void add_small_ops() {
  const pl::Tensor a = pl::ones({6, 8});
  const pl::Tensor b = pl::ones({6, 8});
  add_case("add", [=] { return a + b; });
  add_case("scale", [=] { return a * 0.5; });
  add_case("sum rows", [=] { return pl::sum(a, 1); });
  add_case("slice", [=] { return a(pl::slice(), pl::slice(2)); });
  add_case("transpose", [=] { return pl::matrix_transpose(a); });
}

void add_typed_ops() {
  const pl::Typed<float, "row", 8> a(pl::ones({6, 8}));
  const pl::Typed<float, "row", 8> b(pl::ones({6, 8}));
  add_case("add, typed", [=] { return a + b; });
  add_case("scale, typed", [=] { return a * 0.5; });
  add_case("sum rows, typed", [=] { return pl::sum<1>(a); });
  add_case("slice, typed", [=] { return pl::slice<1, 2>(a); });
  add_case("transpose, typed", [=] { return pl::matrix_transpose(a); });
  add_case("check a type", [x = a.tensor()] { return pl::Typed<float, "row", 8>(x); });
}

/// Each loop over a View beside the same over a pointer.
void add_loops() {
  const pl::Tensor a = pl::ones({250, 300});
  const auto add_loop = [&](const char* name, auto loop) {
    add_case(name, [=] {
      pl::View<float> view = a.view<float>();
      benchmark::DoNotOptimize(view);
      const float result = loop(view);
      benchmark::ClobberMemory();
      return result;
    });
  };
  using Cells = pl::View<float>;
  add_loop("negate by pointer", [](const Cells& x) {
    for (float& cell : std::span(x.data(), x.size())) cell = -cell;
    return 0.F;
  });
  add_loop("negate by for_each", [](const Cells& x) {
    x.for_each([](float& cell) { cell = -cell; });
    return 0.F;
  });
  add_loop("negate by index", [](const Cells& x) {
    for (std::int64_t i = 0; i < x.shape(0); ++i) {
      for (std::int64_t j = 0; j < x.shape(1); ++j) x(i, j) = -x(i, j);
    }
    return 0.F;
  });
  add_loop("negate by iterator", [](const Cells& x) {
    for (float& cell : x) cell = -cell;
    return 0.F;
  });
  add_loop("total by pointer",
           [](const Cells& x) { return std::accumulate(x.data(), x.data() + x.size(), 0.F); });
  add_loop("total by iterator", [](const Cells& x) {
    float total = 0;
    for (const float cell : x) total += cell;
    return total;
  });
}

void add_models(const fs::path& folder) {
  for (fs::path file : fs::directory_iterator(folder)) {
    if (file.extension() != ".onnx") continue;
    const pl::Model model = pl::load_model(file);
    const pl::NamedTensors feed = pl::load(file.replace_extension(".npz"));
    model.run(feed);
    add_case(file.stem().string(), [=] { return model.run(feed); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  try {
    add_small_ops();
    add_typed_ops();
    add_loops();
    if (argc > 1) add_models(argv[1]);
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::cerr << "plait_bench: " << error.what() << '\n';
    return 1;
  }
}
