// Copies between ordinary memory and the device. They go through pinned blocks, so that they are
// quick and the caller need not wait for the queue.
#pragma once

#include <list>
#include <mutex>

#include "backend/gpu/cuda/api.h"

namespace plait::gpu {

class Staging {
 public:
  explicit Staging(CUcontext context) : context_(context) {}
  void upload(std::byte* to, const std::byte* from, int64_t bytes);
  std::unique_ptr<Pending> download(std::byte* to, const std::byte* from, int64_t bytes);

 private:
  struct Block {
    explicit Block(int64_t size);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { cuda().cuMemFreeHost(start); }

    CudaEvent last_use;
    int64_t bytes;
    void* start = nullptr;
  };
  class Download;

  std::unique_ptr<Block> take(int64_t bytes);
  void give_back(std::unique_ptr<Block> block);

  CUcontext context_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Block>> spare_;  ///< the longest unused first
  int64_t spare_bytes_ = 0;
};

}  // namespace plait::gpu
