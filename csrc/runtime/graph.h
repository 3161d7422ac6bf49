// The one place in C++ that calls ONNX Runtime.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <filesystem>
#include <mutex>
#include <span>
#include <vector>

#include "sketchtex/index_reader.h"

namespace sketchtex {

// Threads may share one.
class Graph {
 public:
  struct Input {
    const char* name;
    std::span<const std::byte> bytes;
    std::vector<std::int64_t> shape;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  };

  Graph(const std::filesystem::path& file, std::size_t threads, Device device = Device::kCpu);

  // Every output, as floats.
  std::vector<std::vector<float>> run(const std::vector<Input>& inputs) const;

 private:
  bool on_gpu_;
  mutable std::mutex running_;  // Runs on a given stream share one cuDNN handle.
  mutable Ort::Session session_{nullptr};
  std::vector<std::string> outputs_;
};

}  // namespace sketchtex
