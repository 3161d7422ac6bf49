// GPU memory, and the GPU's versions of cosines.h and codes.h. Every pointer here but a `host` one
// is to GPU memory. Work is queued on cuda::stream(); only a download waits for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sketchtex/layout.h"

namespace sketchtex::cuda {

// Freed in the stream's order, so it may be dropped while queued work still needs it.
using Memory = std::shared_ptr<void>;

Memory allocate(std::size_t bytes);
// Pinned memory is read after this returns; any other may be reused at once.
void upload(void* to, const void* host, std::size_t bytes);
bool is_pinned(const void* host);
void download(void* host, const void* from, std::size_t bytes);
void copy(void* to, const void* from, std::size_t bytes);

// Makes a cudaStream_t wait for the work that is queued on ours.
void hand_over(void* other_stream);
// Returns when our stream, or the whole GPU, is idle. For destructors: errors show at the next
// call.
void wait_for_stream() noexcept;
void wait_for_device() noexcept;

struct DeviceMaps {
  struct Layer {
    const void* values;  // [images, channels, positions]
    bool half;           // 16-bit floats
  };

  std::size_t images = 0;
  std::vector<LayerShape> shapes;
  std::vector<Layer> layers;
};

// Writes [queries, gallery, layers] or, if `paired`, [images, layers].
void layer_cosines(const DeviceMaps& queries, const DeviceMaps& gallery, bool paired, float* out);

void unit_vectors(const Layout& layout, const DeviceMaps& maps, float* out);

void blend(const Layout& layout, std::span<const float* const> vectors,
           std::span<const float> host_weights, float* out);

// It waits, to throw if a value is not finite. `values` must be aligned to 16 bytes.
void quantise(const Layout& layout, const float* vectors, std::size_t count, std::int8_t* values,
              float* scales);

}  // namespace sketchtex::cuda
