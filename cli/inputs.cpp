#include "inputs.h"

#include <plait/files.h>

#include <algorithm>

#include "images.h"
#include "text.h"

namespace plait::cli {
namespace {

/// What the command line gives for one input: an array, or the images of a batch.
struct Slot {
  const Spec* spec = nullptr;
  Tensor array = {};
  std::vector<std::string> images = {};

  bool is_free() const { return !array.defined() && images.empty(); }
};

bool is_archive(const std::string& path) {
  const std::string extension = lower_case_extension(path);
  return extension == ".npz" || extension == ".safetensors" || extension == ".gguf";
}
bool is_image(const std::string& path) {
  return !is_archive(path) && lower_case_extension(path) != ".npy";
}

std::string describe(const std::vector<Slot>& slots) {
  std::vector<std::string> specs;
  for (const Slot& slot : slots) specs.push_back(to_string(*slot.spec));
  if (specs.empty()) return "The model has no inputs";
  return fmt::format("The model's inputs are {}", fmt::join(specs, ", "));
}

[[noreturn]] void fail_as_repeated(const Slot& slot) {
  fail("input {} is given twice", quote(slot.spec->name));
}

void give_array(Slot& slot, const Tensor& array) {
  if (!slot.is_free()) fail_as_repeated(slot);
  slot.array = array;
}

/// An image may have any name, but a stray CSV file should not be blamed on the input's shape.
void require_image(const std::string& path) {
  if (has_image_extension(path)) return;
  try {
    image::read(path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::value) throw;
    fail("{}. Arrays must be in .npy, .npz, .safetensors or .gguf files", error.what());
  }
}

void give_file(Slot& slot, const std::string& path) {
  if (is_image(path)) {
    require_image(path);
    if (slot.array.defined()) fail_as_repeated(slot);
    slot.images.push_back(path);
    return;
  }
  const NamedTensors arrays = plait::load(path);
  const Tensor* array = arrays.size() == 1 ? &arrays[0] : arrays.find(slot.spec->name);
  if (array == nullptr) fail("{} has no array named {}", quote(path), quote(slot.spec->name));
  give_array(slot, *array);
}

/// numpy.savez names its positional arguments arr_0, arr_1 and so on.
Slot* slot_of_array(std::vector<Slot>& slots, const std::string& name) {
  for (Slot& slot : slots) {
    if (name == slot.spec->name) return &slot;
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (name == fmt::format("arr_{}", i)) return &slots[i];
  }
  return nullptr;
}

void give_archive(std::vector<Slot>& slots, const std::string& path, NamedTensors& items) {
  const NamedTensors arrays = plait::load(path);
  for (const auto& [name, array] : arrays) {
    const auto holds_it = [&key = name](const Slot& slot) {
      return slot.spec->is_sequence && key.starts_with(slot.spec->name + "[");
    };
    if (std::ranges::any_of(slots, holds_it)) {
      items.add(name, array);
      continue;
    }
    if (arrays.size() == 1 && slots.size() == 1) return give_array(slots[0], array);
    Slot* slot = slot_of_array(slots, name);
    if (slot == nullptr) {
      fail("{} holds {}, which is no input's name. {}", quote(path), quote(name), describe(slots));
    }
    give_array(*slot, array);
  }
}

/// The input that `name=path` names, or null for a plain path. Both may hold a "=" of their own.
Slot* named_slot(std::vector<Slot>& slots, const std::string& argument) {
  for (Slot& slot : slots) {
    if (argument.starts_with(slot.spec->name + "=")) return &slot;
  }
  const std::size_t sign = argument.find('=');
  std::error_code ignored;
  if (sign != std::string::npos && !std::filesystem::exists(argument, ignored)) {
    fail("there is no input named {} and no file named {}. {}", quote(argument.substr(0, sign)),
         quote(argument), describe(slots));
  }
  return nullptr;
}

Slot& next_slot(std::vector<Slot>& slots, const std::string& path) {
  if (slots.size() == 1 && !slots[0].images.empty() && is_image(path)) return slots[0];
  const auto slot = std::ranges::find_if(slots, &Slot::is_free);
  if (slot == slots.end()) fail("no input is left for {}. {}", quote(path), describe(slots));
  return *slot;
}

}  // namespace

Inputs read_inputs(const InputArguments& arguments, const std::vector<Spec>& specs) {
  Inputs inputs;
  std::vector<Slot> slots;
  for (const Spec& spec : specs) slots.push_back({&spec});

  // Names go first, so that the other files fill what is left.
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments.files) {
    Slot* slot = named_slot(slots, argument);
    const std::string path = argument.substr(slot != nullptr ? slot->spec->name.size() + 1 : 0);
    inputs.paths.push_back(path);
    if (slot != nullptr) {
      give_file(*slot, path);
    } else if (is_archive(path)) {
      give_archive(slots, path, inputs.feed);
    } else {
      unnamed.push_back(path);
    }
  }
  for (const std::string& path : unnamed) give_file(next_slot(slots, path), path);

  if (arguments.normalization.is_given() && std::ranges::none_of(inputs.paths, is_image)) {
    fail("--mean and --std apply only to images, and no input is one");
  }
  for (const auto& [spec, array, images] : slots) {
    if (array.defined()) inputs.feed.add(spec->name, array);
    if (images.empty()) continue;
    inputs.feed.add(spec->name, fit_images(images, *spec, arguments.normalization, inputs.notes));
  }
  return inputs;
}

Model::NamedSizes named_sizes(const NamedTensors& feed, const std::vector<Spec>& specs) {
  Model::NamedSizes sizes;
  for (const Spec& spec : specs) {
    const Tensor* input = feed.find(spec.name);
    if (input == nullptr || input->ndim() != spec.shape.size()) continue;
    for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
      if (spec.shape[axis].is_number()) continue;
      const Model::NamedSizes::value_type size(to_string(spec.shape[axis]), input->shape()[axis]);
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

}  // namespace plait::cli
