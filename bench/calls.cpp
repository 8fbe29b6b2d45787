// Times calls from C++: small eager ops, and each model of a folder that zoo.py exported.
//
//   plait_bench [Google Benchmark's options] [FOLDER]
#include <benchmark/benchmark.h>
#include <plait/plait.h>

#include <iostream>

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
  add_case("slice", [=] { return a(pl::slice(1), pl::slice(2)); });
  add_case("transpose", [=] { return pl::matrix_transpose(a); });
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
    if (argc > 1) add_models(argv[1]);
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::cerr << "plait_bench: " << error.what() << '\n';
    return 1;
  }
}
