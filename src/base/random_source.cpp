#include "base/random_source.h"

#include <random>

#include "base/system.h"

namespace plait::detail {
namespace {

thread_local RandomSource* overriding = nullptr;

std::uint64_t system_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

const std::shared_ptr<RandomSource>& RandomSource::shared() {
  static const auto* const source = [] {
    on_fork(nullptr, nullptr, [] { shared()->reseed(system_seed()); });
    return new std::shared_ptr(std::make_shared<RandomSource>(system_seed()));
  }();
  return *source;
}

std::array<std::uint64_t, 2> RandomSource::draw() {
  RandomSource& source = overriding != nullptr ? *overriding : *this;
  return {source.key_, source.streams_++};
}

void RandomSource::reseed(std::uint64_t seed) {
  key_ = seed;
  streams_ = 0;
}

RandomSource::Override::Override(RandomSource* source) : previous_(overriding) {
  if (source != nullptr) overriding = source;
}

RandomSource::Override::~Override() { overriding = previous_; }

}  // namespace plait::detail
