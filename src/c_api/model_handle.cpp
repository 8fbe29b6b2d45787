#include "c_api/model_handle.h"

#include "c_api/boundary.h"
#include "c_api/tensor_lists.h"
#include "model/load.h"

namespace plait::c_api {
namespace {

ModelOptions model_options_of(const plait_model_options& options) {
  return {.optimize = options.no_optimize == 0,
          .threads = options.threads,
          .device = options.device != nullptr ? device_from_name(options.device) : Device::cpu,
          .precision = options.bfloat16 != 0 ? Precision::bfloat16 : Precision::float32};
}

std::string_view ask_for_file(const plait_model_options& options, const std::string& name) {
  if (options.external_file == nullptr)
    fail(ErrorKind::value, "its data is in the file {}, so set external_file", quote(name));
  const void* bytes = nullptr;
  size_t size = 0;
  if (options.external_file(options.external_context, name.c_str(), &bytes, &size) != 0 ||
      (bytes == nullptr && size > 0))
    fail(ErrorKind::not_found, "external_file did not give {}", quote(name));
  return {static_cast<const char*>(bytes), size};
}

void give_spec(const std::deque<plait_model::Description>& all, size_t index, plait_spec* spec) {
  if (index >= all.size())
    fail(ErrorKind::index, "the index is {}, but the count is {}", index, all.size());
  write_struct(all[index].spec, required("spec", spec));
}

}  // namespace
}  // namespace plait::c_api

namespace c_api = plait::c_api;

plait_model::Description::Description(const plait::Spec& source) {
  if (source.is_sequence || source.dtype == plait::string || is_storage(source.dtype)) {
    plait::fail(plait::ErrorKind::unsupported, "the C interface cannot pass {}", to_string(source));
  }
  for (const plait::Size size : source.shape) {
    shape.push_back(size.is_number() ? int64_t{size} : -1);
    size_texts.push_back(to_string(size));
  }
  for (const std::string& text : size_texts) size_names.push_back(text.c_str());
  const DLDataType type = c_api::dlpack_type_of(source.dtype);
  spec = {.struct_size = sizeof spec,
          .name = source.name.c_str(),
          .type_code = type.code,
          .type_bits = type.bits,
          .is_optional = source.is_optional,
          .ndim = source.any_shape ? -1 : static_cast<int32_t>(shape.size()),
          .shape = shape.data(),
          .size_names = size_names.data()};
}

plait_model::plait_model(plait::Model loaded) : model(std::move(loaded)) {
  for (const plait::Spec& spec : model.inputs()) inputs.emplace_back(spec);
  for (const plait::Spec& spec : model.outputs()) outputs.emplace_back(spec);
}

plait_status plait_model_load(const char* path, const plait_model_options* options,
                              plait_model** model) {
  return c_api::guarded([&] {
    *c_api::required("model", model) = nullptr;
    const std::filesystem::path file = c_api::required("path", path);
    *model = new plait_model(
        plait::load_model(file, c_api::model_options_of(c_api::read_options(options))));
  });
}

plait_status plait_model_load_memory(const void* bytes, size_t size,
                                     const plait_model_options* options, plait_model** model) {
  return c_api::guarded([&] {
    *c_api::required("model", model) = nullptr;
    const plait_model_options known = c_api::read_options(options);
    *model = new plait_model(plait::load_model_with_files(
        {static_cast<const char*>(c_api::required("bytes", bytes)), size},
        [&](const std::string& name) { return c_api::ask_for_file(known, name); },
        c_api::model_options_of(known)));
  });
}

void plait_model_free(plait_model* model) { delete model; }

size_t plait_model_input_count(const plait_model* model) {
  return model != nullptr ? model->inputs.size() : 0;
}

size_t plait_model_output_count(const plait_model* model) {
  return model != nullptr ? model->outputs.size() : 0;
}

plait_status plait_model_input(const plait_model* model, size_t index, plait_spec* spec) {
  return c_api::guarded(
      [&] { c_api::give_spec(c_api::required("model", model)->inputs, index, spec); });
}

plait_status plait_model_output(const plait_model* model, size_t index, plait_spec* spec) {
  return c_api::guarded(
      [&] { c_api::give_spec(c_api::required("model", model)->outputs, index, spec); });
}

plait_status plait_model_prepare(const plait_model* model) {
  return c_api::guarded([&] { c_api::required("model", model)->model.prepare(); });
}

plait_status plait_model_run(const plait_model* model, const DLTensor* const* inputs,
                             size_t input_count, DLManagedTensorVersioned** outputs,
                             size_t output_count) {
  return c_api::guarded([&] {
    const c_api::OutputList list(outputs, output_count);
    const plait::Model& own = c_api::required("model", model)->model;
    list.require_places_for(own);
    list.fill(own,
              own.run(c_api::borrow_list(own.inputs(), inputs, input_count, c_api::Access::read)));
  });
}

plait_status plait_model_run_into(const plait_model* model, const DLTensor* const* inputs,
                                  size_t input_count, const DLTensor* const* outputs,
                                  size_t output_count) {
  return c_api::guarded([&] {
    const plait::Model& own = c_api::required("model", model)->model;
    own.run(c_api::borrow_list(own.inputs(), inputs, input_count, c_api::Access::read),
            c_api::borrow_list(own.outputs(), outputs, output_count, c_api::Access::write));
  });
}
