#pragma once

#include <filesystem>
#include <string>

#include "sketchtex/layout.h"
#include "sketchtex/plan.h"
#include "sketchtex/views.h"

namespace sketchtex {

// What a model folder's manifest.json says.
struct Manifest {
  static constexpr int kFormatVersion = 2;

  std::string name;
  Layout layout;  // the model's layers, then colour
  Preparation preparation;
  Scoring scoring;
  bool needs_weights;  // Its trunk runs only from a bundle, which `sketchtex bundle` writes.

  static Manifest read(const std::filesystem::path& folder);
};

// Equal for two model folders only if they encode and score alike.
std::string model_fingerprint(const std::filesystem::path& folder);

}  // namespace sketchtex
