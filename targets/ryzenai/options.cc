#include "targets/ryzenai/options.h"

#include "targets/ryzenai/settings.h"

namespace npuc::ryzenai {
namespace {

VendorSpellings::Command OnnxUtilsPartition() {
  return {.tool = "onnx_utils",
          .name = "partition",
          .help = "Compile, with the arguments of AMD's onnx_utils",
          .example =
              "npuc -v partition llama-int4/model.onnx llama-npu/ hybrid_llm.yaml "
              "--model-name model_jit",
          .strategy_help = "hybrid_llm.yaml, hybrid_llm_npu.yaml or a file",
          .model_name = "replaced",
          .ignored_before = {{"--file-log-level", true}, {"--recursion-limit", true}},
          .ignored = {{"--dd-files-path", true},
                      {"--passes-per-iteration", true},
                      {"--save-as-external"},
                      {"--load-external-data"},
                      {"--combine-dd"}},
          .siblings = {"optimize", "preprocess", "postprocess", "report", "match", "extract",
                       "auto", "lora-process", "vaiml"}};
}

VendorSpellings AmdSpellings() {
  return {.heading = "AMD RYZEN AI, AS MODEL_GENERATE SPELLS IT",
          .strategy_flags = {{"--hybrid", "hybrid"},
                             {"--npu", "npu", "--hybrid"},
                             {"--basic", "basic", "--hybrid"}},
          .ignored = {{"--eager", false, "Operator by operator, which is npuc's only mode"}},
          .refused = {{"--token_fusion,--token-fusion", "token fusion; --eager is its mode"},
                      {"--full_fusion,--full-fusion", "full fusion; --eager is its mode"},
                      {"--optimize", "model_generate's fusion presets; --eager is its mode"},
                      {"--mem_optimize", "model_generate's memory preset; see --npu-memory"},
                      {"--oga_only", "exporting; use onnxruntime-genai's model builder"},
                      {"--extra_options", "model_generate's extra options; see --attributes"},
                      {"--lora,--lora-adapter,--lora-name,--lora-scaling-factor", "LoRA"}},
          .command = OnnxUtilsPartition()};
}

}  // namespace

const TargetInfo& Info() {
  static const TargetInfo info{
      .name = "ryzenai",
      .alias = "amd",
      .maker = "AMD",
      .laptops = "AMD Ryzen AI 300 and later",
      .runtime = "AMD's onnxruntime-genai, of Ryzen AI 1.7 and later",
      .encoder_runtime = "ONNX Runtime with the VitisAI provider",
      .heading = "AMD RYZEN AI (--target ryzenai)",
      .options = {kKernels, kTxnLibrary, kOnMissing, kNpuLayers, kNpuMemory, kCpuNodes, kMinOffload,
                  kSplit, kRuntime},
      .default_strategy = kDefaultStrategy,
      .strategy_help =
          "basic (only matmuls), npu (all it can), hybrid (the GPU decodes), or a YAML file",
      .vendor = AmdSpellings()};
  return info;
}

}  // namespace npuc::ryzenai
