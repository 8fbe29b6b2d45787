// NVRTC, behind the cache on disk.
#include <nvrtc.h>

#include "backend/gpu/cuda/api.h"
#include "backend/gpu/disk_cache.h"

namespace plait::gpu {
namespace {

struct Nvrtc {
  Library library{"NVRTC, CUDA's compiler,", fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000)};
  PLAIT_IMPORT(nvrtcCompileProgram);
  PLAIT_IMPORT(nvrtcCreateProgram);
  PLAIT_IMPORT(nvrtcDestroyProgram);
  PLAIT_IMPORT(nvrtcGetCUBIN);
  PLAIT_IMPORT(nvrtcGetCUBINSize);
  PLAIT_IMPORT(nvrtcGetErrorString);
  PLAIT_IMPORT(nvrtcGetProgramLog);
  PLAIT_IMPORT(nvrtcGetProgramLogSize);
};

std::string run_nvrtc(const std::string& text, const std::string& architecture) {
  static const Nvrtc& nvrtc = *new Nvrtc;
  nvrtcProgram program = nullptr;
  nvrtcResult status =
      nvrtc.nvrtcCreateProgram(&program, text.c_str(), "plait", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  // The minimal language leaves out textures and the runtime API, which take long to parse, and
  // the cache of NVRTC would only repeat ours.
  const std::array options = {architecture.c_str(), "--minimal", "--no-cache",
                              "--disable-warnings"};
  if (status == NVRTC_SUCCESS)
    status = nvrtc.nvrtcCompileProgram(program, options.size(), options.data());
  const bool compiled = status == NVRTC_SUCCESS;
  size_t size = 0;
  (compiled ? nvrtc.nvrtcGetCUBINSize : nvrtc.nvrtcGetProgramLogSize)(program, &size);
  std::string result(size, 0);
  (compiled ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetProgramLog)(program, result.data());
  if (!compiled) {
    fail(ErrorKind::unsupported, "NVRTC cannot compile a kernel ({}): {}",
         nvrtc.nvrtcGetErrorString(status), result.c_str());
  }
  return result;
}

}  // namespace

std::string cuda_binary(const std::string& text, int capability) {
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  return cached_on_disk(fmt::format("// CUDA {} {}\n{}", CUDA_VERSION, architecture, text),
                        [&] { return run_nvrtc(text, architecture); });
}

}  // namespace plait::gpu
