// The command-line options of this target. docs/2-devices/qualcomm.md describes them.
#pragma once

#include "targets/info.h"

namespace npuc::qnn {

inline constexpr Option kPrefillLength{
    .flag = "--prefill-length",
    .kind = Option::Kind::kInteger,
    .help = "How many tokens of a prompt run at once; also for --target coreml",
    .placeholder = "N",
    .by_default = "64",
    .least = 2,
    .most = 4096};

inline constexpr Option kChip{.flag = "--chip",
                              .kind = Option::Kind::kText,
                              .help = "The Snapdragon to compile for",
                              .choices = "x-elite x2-elite",
                              .by_default = "x-elite"};

inline constexpr Option kParts{
    .flag = "--parts",
    .kind = Option::Kind::kInteger,
    .help = "Cut the layers into so many parts; by default each has at most 1 GB of weights",
    .placeholder = "N",
    .least = 1,
    .most = 1 << 14};

inline constexpr Option kAttention{
    .flag = "--attention",
    .kind = Option::Kind::kText,
    .help = "On the CPU; or on the NPU, as plain operators or as the provider's fused one",
    .choices = "cpu plain fused",
    .by_default = "cpu"};

inline constexpr Option kActivationType{
    .flag = "--activations",
    .kind = Option::Kind::kText,
    .help = "What the matmuls and MLPs compute on; uint16 is Qualcomm's fast path",
    .choices = "fp16 uint16",
    .by_default = "fp16"};

inline constexpr Option kProvider{
    .flag = "--qnn-provider",
    .kind = Option::Kind::kPaths,
    .help = "The folder of onnxruntime_qnn: compile prepares binaries with it, validate simulates",
    .placeholder = "PATH",
    .commands = Option::kCompile | Option::kValidate};

inline constexpr Option kShareBinaries{
    .flag = "--share-binaries",
    .kind = Option::Kind::kFlag,
    .help = "Prepare context and iterator into one binary: half the memory, but no simulation"};

}  // namespace npuc::qnn
