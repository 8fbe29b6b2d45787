// Spreading a batch of matrices over tasks. A matrix that is alone may use the threads itself.
#include <climits>

#include "backend/cpu/linalg/solvers.h"
#include "backend/cpu/lower.h"
#include "base/fail.h"

namespace plait::cpu {
namespace {

using Factorisation = ir::Decompose::Kind;

struct Solver {
  const char* name;
  void (*solve)(const MatrixBatch&);
  double cost;  ///< against that of an LU factorisation
};

Solver solver_for(Factorisation kind) {
  switch (kind) {
    case Factorisation::det: return {"det", by_lu, 1};
    case Factorisation::slogdet: return {"slogdet", by_lu, 1};
    case Factorisation::inv: return {"inv", by_lu, 3};
    case Factorisation::solve: return {"solve", by_lu, 2};
    case Factorisation::cholesky: return {"cholesky", by_cholesky, 1};
    case Factorisation::qr:
    case Factorisation::complete_qr: return {"qr", by_qr, 4};
    case Factorisation::svd:
    case Factorisation::full_svd: return {"svd", by_svd, 20};
    case Factorisation::svdvals: return {"svdvals", by_svd, 8};
    case Factorisation::eigh: return {"eigh", by_hermitian_eigenvalues, 10};
    case Factorisation::eigvalsh: return {"eigvalsh", by_hermitian_eigenvalues, 5};
    case Factorisation::eig: return {"eig", by_schur, 40};
    case Factorisation::eigvals: return {"eigvals", by_schur, 20};
  }
  return {};
}

/// What is not empty among the results of empty matrices is a determinant of 1, with a logarithm of
/// 0, or a basis.
void lower_empty(Schedule& schedule, Factorisation kind, Regions outputs) {
  for (const Region& output : outputs) {
    if (is_empty(output)) continue;
    const bool is_basis = kind != Factorisation::det && kind != Factorisation::slogdet;
    const int64_t side = is_basis ? int64_t{output.shape.back()} : 1;
    const Array values = allocate(float64, is_basis ? Shape{side, side} : Shape());
    auto* const elements = reinterpret_cast<double*>(values.data);
    for (int64_t i = 0; i < side * side; ++i)
      elements[i] = i % (side + 1) == 0 && (is_basis || &output == outputs.data()) ? 1 : 0;
    schedule_copy(schedule, schedule.constant(values), output);
  }
}

}  // namespace

void fail_matrix(const MatrixBatch& batch, const char* cause) {
  fail(ErrorKind::value, "{}: a matrix {}", solver_for(batch.kind).name, cause);
}

void lower_routine(Schedule& schedule, const ir::Decompose& op, Regions inputs, Regions outputs) {
  if (is_empty(inputs[0])) return lower_empty(schedule, op.kind, outputs);
  const Solver solver = solver_for(op.kind);
  const Shape& shape = inputs[0].shape;
  MatrixBatch all{op.kind, is_complex(inputs[0].dtype), shape[shape.size() - 2], shape.back(),
                  inputs.back().shape.back()};
  const int64_t longest = std::max({all.rows, all.columns, all.right_sides});
  if (longest > INT_MAX)
    fail(ErrorKind::unsupported, "{}: a side of {} is too long", solver.name, longest);

  const int64_t count = element_count(shape) / (all.rows * all.columns);
  std::vector<Region> regions(inputs.begin(), inputs.end());
  regions.insert(regions.end(), outputs.begin(), outputs.end());
  for (size_t i = 0; i < regions.size(); ++i)
    all.steps[i] = byte_count(regions[i].dtype, regions[i].shape) / count;
  const auto side = static_cast<double>(std::min(all.rows, all.columns));
  const Shares shares(count,
                      solver.cost * (20 + side * static_cast<double>(longest) * (2 + side / 30)));
  const auto run = [=](int64_t task, std::byte* const* operands, std::byte*) {
    MatrixBatch own = all;
    own.operands = operands;
    own.first = shares.first(task);
    own.end = shares.end(task);
    solver.solve(own);
  };
  schedule.add(make_kernel(solver.name, shares.tasks, 0, run), regions);
}

}  // namespace plait::cpu
