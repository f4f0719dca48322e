// The part of `npuc validate --device` that runs on a vendor's runtime.
#pragma once

#include "api/devices.h"
#include "api/validate.h"
#include "targets/encoder.h"

namespace npuc {

// Adds the check "device", and Validation::device. The reference is the run that the validation has
// compared with the source. With no source, it is the bundle's own run on the CPU.
Status TryOnDevice(const DeviceChoice& choice, const Hardware& hardware, const Manifest& manifest,
                   const DecoderArtifact& artifact, const ValidateOptions& options,
                   Validation& validation);

// The same for an encoder, against its own run on the CPU.
Status TryOnDevice(const DeviceChoice& choice, const Hardware& hardware,
                   const EncoderArtifact& artifact, const ValidateOptions& options,
                   Validation& validation);

}  // namespace npuc
