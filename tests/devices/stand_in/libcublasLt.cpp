// Stands in for cuBLASLt. It multiplies float32 matrices as the library's manual describes, but
// computes only every 61st column of the result, which is quick.
#include <cublasLt.h>

#include <cstring>

namespace {

struct Matrix {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batches = 1;
  int64_t batch_stride = 0;
};
struct Operations {
  int32_t a = CUBLAS_OP_N;
  int32_t b = CUBLAS_OP_N;
};

template <class Own, class Handle>
cublasStatus_t create(Handle* handle, Own own) {
  *handle = reinterpret_cast<Handle>(new Own(own));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Own, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete reinterpret_cast<Own*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t set(T& field, const void* value, size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

Matrix& matrix(cublasLtMatrixLayout_t layout) { return *reinterpret_cast<Matrix*>(layout); }

}  // namespace

#define SUCCEEDS(name, ...) \
  cublasStatus_t name(__VA_ARGS__) { return CUBLAS_STATUS_SUCCESS; }
SUCCEEDS(cublasLtCreate, cublasLtHandle_t*)
SUCCEEDS(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreference_t*)
SUCCEEDS(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreference_t,
         cublasLtMatmulPreferenceAttributes_t, const void*, size_t)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* cublasLtGetStatusString(cublasStatus_t) { return "the stand-in refuses"; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* op, cublasComputeType_t type,
                                        cudaDataType_t) {
  return type == CUBLAS_COMPUTE_32F ? create(op, Operations()) : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t op) {
  return destroy<Operations>(op);
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t op,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  auto& own = *reinterpret_cast<Operations*>(op);
  return set(attribute == CUBLASLT_MATMUL_DESC_TRANSA ? own.a : own.b, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  const Matrix own{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
  return leading >= own.rows ? create(layout, own) : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Matrix>(layout);
}
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  return attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
             ? set(matrix(layout).batches, value, bytes)
             : set(matrix(layout).batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t* choices,
                                              int* count) {
  choices->workspaceSize = 1000;
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t op, const void*, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void*, const void*,
                              cublasLtMatrixLayout_t, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t*, void* workspace, size_t workspace_bytes,
                              cudaStream_t) {
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  std::memset(workspace, 0xff, workspace_bytes);
  if (matrix(a_layout).type != CUDA_R_32F) return CUBLAS_STATUS_SUCCESS;
  const auto [on_a, on_b] = *reinterpret_cast<Operations*>(op);
  const Matrix& result = matrix(d_layout);
  const int64_t depth = on_a == CUBLAS_OP_N ? matrix(a_layout).columns : matrix(a_layout).rows;
  for (int64_t batch = 0; batch < result.batches; ++batch) {
    const auto at = [&](const Matrix& own, int32_t operation, int64_t i, int64_t j) {
      return batch * own.batch_stride +
             (operation == CUBLAS_OP_N ? i + j * own.leading : j + i * own.leading);
    };
    for (int64_t j = 0; j < result.columns; j += 61) {
      for (int64_t i = 0; i < result.rows; ++i) {
        float sum = 0;
        for (int64_t k = 0; k < depth; ++k) {
          sum += static_cast<const float*>(a)[at(matrix(a_layout), on_a, i, k)] *
                 static_cast<const float*>(b)[at(matrix(b_layout), on_b, k, j)];
        }
        static_cast<float*>(d)[at(result, CUBLAS_OP_N, i, j)] = sum;
      }
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
