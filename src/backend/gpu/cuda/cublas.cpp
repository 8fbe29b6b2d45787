// Large matrix products through cuBLASLt.
#include <cublasLt.h>

#include "backend/gpu/cuda/libraries.h"

namespace plait::gpu {
namespace {

struct Cublas {
  Library library{"cuBLASLt", fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)};
  PLAIT_IMPORT(cublasLtCreate);
  PLAIT_IMPORT(cublasLtGetStatusString);
  PLAIT_IMPORT(cublasLtMatmul);
  PLAIT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  PLAIT_IMPORT(cublasLtMatmulDescCreate);
  PLAIT_IMPORT(cublasLtMatmulDescDestroy);
  PLAIT_IMPORT(cublasLtMatmulDescSetAttribute);
  PLAIT_IMPORT(cublasLtMatmulPreferenceCreate);
  PLAIT_IMPORT(cublasLtMatmulPreferenceDestroy);
  PLAIT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  PLAIT_IMPORT(cublasLtMatrixLayoutCreate);
  PLAIT_IMPORT(cublasLtMatrixLayoutDestroy);
  PLAIT_IMPORT(cublasLtMatrixLayoutSetAttribute);

  void require(cublasStatus_t status) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail(ErrorKind::unsupported, "cuBLASLt failed: {}", cublasLtGetStatusString(status));
  }
};

/// cuBLAS counts columns first, so it sees each of Plait's row-major matrices transposed. It is
/// asked for the transposed result, which is the product of those in the other order.
class CublasProduct final : public CudaLibraryCall {
 public:
  CublasProduct(const Cublas& api, cublasLtHandle_t handle, const Operands& operands)
      : api_(api), handle_(handle) {
    description = "cuBLASLt";
    // Unlike the FAST kinds, this never rounds float32 to TF32.
    api.require(api.cublasLtMatmulDescCreate(op_.out(), CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set_operation(CUBLASLT_MATMUL_DESC_TRANSA, describe(operands[1], layouts_[0]));
    set_operation(CUBLASLT_MATMUL_DESC_TRANSB, describe(operands[0], layouts_[1]));
    describe(operands[2], layouts_[2]);
  }

  bool choose_algorithm() {
    Owned preference(api_.cublasLtMatmulPreferenceDestroy);
    api_.require(api_.cublasLtMatmulPreferenceCreate(preference.out()));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      api_.require(api_.cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value,
                                                             sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{32} << 20);
    // Partial sums are added in float32, and in a fixed order.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto attribute :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      prefer(attribute, std::uint32_t{widest_access});
    int count = 0;
    const cublasStatus_t status = api_.cublasLtMatmulAlgoGetHeuristic(
        handle_, op_.get(), layouts_[0].get(), layouts_[1].get(), layouts_[2].get(),
        layouts_[2].get(), preference.get(), 1, &choice_, &count);
    need_workspace(choice_.workspaceSize);
    return status == CUBLAS_STATUS_SUCCESS && count > 0;
  }

  void enqueue(std::byte* const* operands, CUstream stream) const override {
    constexpr float one = 1;
    constexpr float zero = 0;
    api_.require(api_.cublasLtMatmul(
        handle_, op_.get(), &one, operands[1], layouts_[0].get(), operands[0], layouts_[1].get(),
        &zero, operands[2], layouts_[2].get(), operands[2], layouts_[2].get(), &choice_.algo,
        workspace(operands), choice_.workspaceSize, stream));
  }

 private:
  using OwnedLayout = Owned<cublasLtMatrixLayout_t, cublasStatus_t>;

  /// Gives the operation that makes the stored matrix the transpose of Plait's.
  cublasOperation_t describe(const Layout& matrices, OwnedLayout& layout) const {
    const size_t fast = matrices.strides[2] == 1 ? 2 : 1;
    const size_t slow = 3 - fast;
    api_.require(api_.cublasLtMatrixLayoutCreate(
        layout.out(), matrices.dtype == bfloat16 ? CUDA_R_16BF : CUDA_R_32F,
        int64_t{matrices.shape[fast]}, int64_t{matrices.shape[slow]}, matrices.strides[slow]));
    const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      api_.require(
          api_.cublasLtMatrixLayoutSetAttribute(layout.get(), attribute, &value, sizeof value));
    };
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(int64_t{matrices.shape[0]}));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.strides[0]);
    return fast == 2 ? CUBLAS_OP_N : CUBLAS_OP_T;
  }

  void set_operation(cublasLtMatmulDescAttributes_t attribute, std::int32_t operation) {
    api_.require(
        api_.cublasLtMatmulDescSetAttribute(op_.get(), attribute, &operation, sizeof operation));
  }

  const Cublas& api_;
  cublasLtHandle_t handle_;
  Owned<cublasLtMatmulDesc_t, cublasStatus_t> op_{api_.cublasLtMatmulDescDestroy};
  std::array<OwnedLayout, 3> layouts_ = {OwnedLayout(api_.cublasLtMatrixLayoutDestroy),
                                         OwnedLayout(api_.cublasLtMatrixLayoutDestroy),
                                         OwnedLayout(api_.cublasLtMatrixLayoutDestroy)};
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

std::shared_ptr<const LibraryCall> cublas_product(CUcontext context,
                                                  const LibraryCall::Operands& operands) {
  const auto has_lines = [](const Layout& matrices) {
    return (matrices.strides[2] == 1 && matrices.strides[1] >= matrices.shape[2]) ||
           (matrices.strides[2] > 1 && matrices.strides[1] == 1 &&
            matrices.strides[2] >= matrices.shape[1]);
  };
  const Cublas* const api = if_installed<Cublas>();
  if (api == nullptr || !std::ranges::all_of(operands, has_lines) || operands[2].strides[2] != 1)
    return nullptr;
  const InContext inside(context);
  const auto* const handle = handle_for(context, api->cublasLtCreate);
  if (handle == nullptr) return nullptr;
  auto product = std::make_shared<CublasProduct>(*api, handle->handle, operands);
  return product->choose_algorithm() ? product : nullptr;
}

}  // namespace plait::gpu
