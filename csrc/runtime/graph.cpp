#include "runtime/graph.h"

#include <cstdlib>

#include "sketchtex/cuda.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

#ifndef _WIN32
// As the library loads, since setenv is not safe once there are threads.
[[maybe_unused]] const int kTelemetryOff = setenv("ORT_DISABLE_TELEMETRY", "1", 0);
#endif

// Never destroyed, so that a searcher may outlive main().
Ort::Env& environment() {
  static Ort::Env* const shared = [] {
    const auto say_nothing = [](void*, OrtLoggingLevel, const char*, const char*, const char*,
                                const char*) {};
    auto* made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "sketchtex", say_nothing, nullptr);
    made->DisableTelemetryEvents();
    return made;
  }();
  return *shared;
}

void use_cuda(Ort::SessionOptions& options) {
  Ort::CUDAProviderOptions cuda;
  cuda.Update({{"cudnn_conv_algo_search", "HEURISTIC"}, {"use_tf32", "0"}});
  cuda.UpdateWithValue("user_compute_stream", cuda::stream());
  options.AppendExecutionProvider_CUDA_V2(*cuda);
  options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
}

}  // namespace

Graph::Graph(const std::filesystem::path& file, std::size_t threads, Device device)
    : on_gpu_(device == Device::kCuda) {
  try {
    Ort::Env& shared = environment();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(static_cast<int>(threads));
    options.AddConfigEntry("session.force_spinning_stop", "1");  // Or they starve the scan.
    if (device == Device::kCuda) {
      use_cuda(options);
      Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(options, "batch", 1));
    }
    session_ = Ort::Session(shared, file.c_str(), options);
    outputs_ = session_.GetOutputNames();
  } catch (const Ort::Exception& error) {
    throw Error("Cannot load " + file.string() + ": " + error.what());
  }
}

std::vector<std::vector<float>> Graph::run(const std::vector<Input>& inputs) const {
  const auto turn = on_gpu_ ? std::unique_lock(running_) : std::unique_lock<std::mutex>();
  try {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<const char*> input_names, output_names;
    std::vector<Ort::Value> values;
    for (const auto& [name, bytes, shape, type] : inputs) {
      input_names.push_back(name);
      values.push_back(Ort::Value::CreateTensor(memory, const_cast<std::byte*>(bytes.data()),
                                                bytes.size(), shape.data(), shape.size(), type));
    }
    for (const std::string& name : outputs_) output_names.push_back(name.c_str());
    std::vector<std::vector<float>> results;
    for (const Ort::Value& value :
         session_.Run(Ort::RunOptions(), input_names.data(), values.data(), values.size(),
                      output_names.data(), output_names.size())) {
      const auto facts = value.GetTensorTypeAndShapeInfo();
      if (facts.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        throw Error("A model's graphs must give float32.");
      results.emplace_back(value.GetTensorData<float>(),
                           value.GetTensorData<float>() + facts.GetElementCount());
    }
    return results;
  } catch (const Ort::Exception& error) {
    throw Error(std::string("ONNX Runtime failed: ") + error.what());
  }
}

}  // namespace sketchtex
