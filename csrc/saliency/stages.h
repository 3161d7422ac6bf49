#pragma once

#include "saliency/graph.h"
#include "saliency/plane.h"
#include "sketchtex/saliency.h"

namespace sketchtex::photo {

// Each superpixel's saliency, from 0 to 1, after each step.
struct Stages {
  Values first, second, smoothed, depressed;
};

// The colours as distances are taken between them.
Table<double> descriptors_of(const Superpixels& superpixels);

// Moves each value towards those of the other nodes in its cluster of colours.
Values smooth_in_clusters(const Values& values, const Table<double>& colours);

Stages stages_of(const Superpixels& superpixels, SaliencyMethod method);

// The finished map, from 0 to 1, at whatever size the method works.
Plane saliency_plane(const ImageView& photo, SaliencyMethod method);

// Each superpixel filled with its value.
Plane paint(const Labels& labels, const Values& values);

}  // namespace sketchtex::photo
