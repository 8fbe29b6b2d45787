// Running models from C99, and from any language that can call it.
//
// Tensors are the structs of DLPack 1. No function throws. One that fails returns a
// status, leaves a message for `plait_last_error`, and gives the caller nothing to free.
//
// Each struct starts with its own size, which the caller sets, so that fields can be added. Zero is
// the default of every other field.
#pragma once

#include <stddef.h>
#include <stdint.h>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#include <plait/detail/dlpack.h>  // a copy, which is installed with Plait
#endif

#ifdef __cplusplus
extern "C" {
#endif

/// It rises when something is added. Nothing is changed or taken away.
#define PLAIT_C_API_VERSION 1
/// That of the library, which may be newer than this header.
int32_t plait_c_api_version(void);

typedef enum plait_status {
  PLAIT_OK = 0,
  PLAIT_ERROR_VALUE = 1,        ///< an argument, a shape or a file's contents are wrong
  PLAIT_ERROR_INDEX = 2,        ///< an index is out of range
  PLAIT_ERROR_TYPE = 3,         ///< an element type is wrong
  PLAIT_ERROR_MEMORY = 4,       ///< an allocation is too large
  PLAIT_ERROR_IO = 5,           ///< a file cannot be read
  PLAIT_ERROR_NOT_FOUND = 6,    ///< a file does not exist
  PLAIT_ERROR_UNSUPPORTED = 7,  ///< the request is valid, but Plait cannot do it
  PLAIT_ERROR_CANCELLED = 8,    ///< a runner was told to stop
  PLAIT_ERROR_INTERNAL = 9      ///< anything else
} plait_status;

/// The cause of this thread's latest failure. It is valid until the next, and never null.
const char* plait_last_error(void);

/// How many threads a run may use, the caller's included. 0 restores the default.
plait_status plait_set_threads(int32_t count);
int32_t plait_get_threads(void);

// Models

/// It is immutable, and any number of threads may use it at once.
typedef struct plait_model plait_model;

/// Gives all the bytes of the file that a model calls `name`, and returns 0 if it has them. They
/// must stay until the load returns. It is called once for each name, on the loading thread.
typedef int32_t (*plait_external_file)(void* context, const char* name, const void** bytes,
                                       size_t* size);

typedef struct plait_model_options {
  size_t struct_size;
  /// "cpu", "cuda" or "opencl", perhaps with ":1".
  const char* device;
  /// The most threads that one run may use.
  int32_t threads;
  /// Runs the graph op by op.
  uint8_t no_optimize;
  /// Rounds the operands of products to bfloat16, on a GPU.
  uint8_t bfloat16;
  /// For a model in memory whose weights are in other files.
  plait_external_file external_file;
  void* external_context;
} plait_model_options;

/// Reads an ONNX file. `options` may be null.
plait_status plait_model_load(const char* path, const plait_model_options* options,
                              plait_model** model);
/// The same from a file's bytes, which may be freed afterwards.
plait_status plait_model_load_memory(const void* bytes, size_t size,
                                     const plait_model_options* options, plait_model** model);
/// Null is allowed. The model's runners and results stay valid.
void plait_model_free(plait_model* model);

/// An input or an output. Its pointers are valid as long as the model is.
typedef struct plait_spec {
  size_t struct_size;
  const char* name;
  /// The `code` and `bits` of a DLDataType.
  uint8_t type_code;
  uint8_t type_bits;
  uint8_t is_optional;
  /// -1 if the model does not say.
  int32_t ndim;
  /// -1 for a size that varies.
  const int64_t* shape;
  /// Each size as text, such as "batch" or "3".
  const char* const* size_names;
} plait_spec;

size_t plait_model_input_count(const plait_model* model);
size_t plait_model_output_count(const plait_model* model);
plait_status plait_model_input(const plait_model* model, size_t index, plait_spec* spec);
plait_status plait_model_output(const plait_model* model, size_t index, plait_spec* spec);

/// Does now what it can of the first run's work.
plait_status plait_model_prepare(const plait_model* model);

/// Both lists have a place for each of the model's, in its order. The inputs may have any strides,
/// and are only read during the call. An optional input or output that is absent is null. The
/// caller owns each output, and must call its `deleter`.
plait_status plait_model_run(const plait_model* model, const DLTensor* const* inputs,
                             size_t input_count, DLManagedTensorVersioned** outputs,
                             size_t output_count);
/// Writes the results into the caller's tensors, which must have their types and shapes.
plait_status plait_model_run_into(const plait_model* model, const DLTensor* const* inputs,
                                  size_t input_count, const DLTensor* const* outputs,
                                  size_t output_count);

// Streams

/// One stream of runs, for one thread at a time. Its lists are those of the model, with null in the
/// places of the carried inputs and outputs. A run that fails leaves the state as it was.
typedef struct plait_runner plait_runner;

typedef struct plait_runner_options {
  size_t struct_size;
  /// The output named `state_outputs[i]` feeds the input `state_inputs[i]` on the next run.
  size_t state_count;
  const char* const* state_inputs;
  const char* const* state_outputs;
  /// The first values of those inputs, which are copied. Null, for one or for all, means zeros.
  const DLTensor* const* initial;
  /// For the model's random numbers, or null.
  const uint64_t* seed;
} plait_runner_options;

/// `options` may be null.
plait_status plait_runner_create(const plait_model* model, const plait_runner_options* options,
                                 plait_runner** runner);
/// Null is allowed.
void plait_runner_free(plait_runner* runner);

plait_status plait_runner_run(plait_runner* runner, const DLTensor* const* inputs,
                              size_t input_count, DLManagedTensorVersioned** outputs,
                              size_t output_count);

/// Begins a run in steps. It copies the inputs' elements unless `borrow` is set; then they must
/// stay as they are until the run ends.
plait_status plait_runner_start(plait_runner* runner, const DLTensor* const* inputs,
                                size_t input_count, int32_t borrow);
/// Works for about this long, and sets `more` to 1 if the run has not ended, and else to 0.
plait_status plait_runner_step(plait_runner* runner, double budget_ms, int32_t* more);
/// Those of the run that has just ended. The caller must call each one's `deleter`.
plait_status plait_runner_outputs(const plait_runner* runner, DLManagedTensorVersioned** outputs,
                                  size_t output_count);

/// Makes the run that is under way fail as soon as it can. Any thread may call this.
plait_status plait_runner_cancel(plait_runner* runner);
/// Goes back to before the first run.
plait_status plait_runner_reset(plait_runner* runner);

#ifdef __cplusplus
}
#endif
