#include "targets/qnn/provider.h"

#include <set>

#include "support/child_job.h"
#include "support/paths.h"
#include "targets/qnn/options.h"

namespace npuc::qnn {
namespace {

std::set<std::string> NamesIn(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder))
    names.insert(PathText(entry.path().filename()));
  return names;
}

// Opens a part's context and its iterator, so that the provider writes their prepared forms.
StatusOr<Json> PreparePart(const Json& request) {
  // A shared binary is written when its last session opens, and needs the earlier ones till then.
  std::vector<Session> sessions;
  for (const Json& stage : request.at("stages")) {
    const ProviderSetup provider{kProviderName,
                                 PathFromText(request.at("library").get<std::string>()),
                                 request.at("options")};
    const SessionSetup setup{.is_serial = true, .config = stage.at("config"), .provider = provider};
    if (!setup.config.contains("ep.share_ep_contexts")) sessions.clear();
    const fs::path file = PathFromText(stage.at("file").get<std::string>());
    ABSL_ASSIGN_OR_RETURN(Session session, Within(Session::Open(file, setup), "cannot prepare ",
                                                  PathText(file.filename())));
    sessions.push_back(std::move(session));
  }
  return Json::object();
}

// The provider may crash, and takes several times a part's weights in memory.
const ChildJob kPrepareJob("qnn-prepare", PreparePart);

Json PrepareRequest(const fs::path& library, const fs::path& folder, const Layout& layout,
                    std::span<const Stage> stages) {
  const SessionSetup setup = SetupFor(library, folder, layout, /*is_prepared=*/false);
  Json request = {{"library", PathText(library)},
                  {"options", setup.provider.value_or(ProviderSetup()).options}};
  for (const Stage& stage : stages) {
    Json config = {
        {"ep.context_enable", "1"},
        {"ep.context_embed_mode", "0"},
        {"ep.context_file_path", PathText(folder / PathFromText(stage.prepared_file()))},
        {"ep.context_model_external_initializers_file_name", stage.prepared_file() + ".data"}};
    if (layout.shares_binaries) config["ep.share_ep_contexts"] = "1";
    if (layout.shares_binaries && &stage == &stages.back())
      config["ep.stop_share_ep_contexts"] = "1";
    request["stages"].push_back(
        {{"file", PathText(folder / PathFromText(stage.file()))}, {"config", config}});
  }
  return request;
}

}  // namespace

std::map<std::string, std::string> ProviderOptions(const Layout& layout, bool is_prepared) {
  std::map<std::string, std::string> options = {{"backend_type", "htp"},
                                                {"htp_performance_mode", "burst"},
                                                {"htp_graph_finalization_optimization_mode", "3"}};
  if (layout.chip == "x-elite") {
    options.insert({{"soc_model", "60"}, {"htp_arch", "73"}});
  } else {
    options["soc_model"] = "88";
  }
  // Without the first, the matmuls get another kernel. Without the second, pairs at a graph's edge
  // run on the CPU.
  if (layout.has_pairs())
    options.insert(
        {{"enable_block_quant_weight_optimization", "1"}, {"offload_graph_io_quantization", "0"}});
  if (layout.has_fused_attention() && !is_prepared) options["op_affinity"] = kAffinityFile;
  return options;
}

fs::path ProviderIn(const fs::path& package) {
  return package / SharedLibraryName("onnxruntime_providers_qnn");
}

StatusOr<fs::path> FindProvider(const OptionValues& values) {
  if (!values.Has(kProvider)) return fs::path();
  const fs::path given = values.Paths(kProvider).back();
  std::error_code ignored;
  const fs::path library = fs::is_directory(given, ignored) ? ProviderIn(given) : given;
  if (!fs::is_regular_file(library, ignored)) {
    return BadInput(
        kProvider.flag, ": there is no ", PathText(library),
        "; pip install onnxruntime-qnn, and name the folder onnxruntime_qnn of that package");
  }
  return fs::absolute(library);
}

SessionSetup SetupFor(const fs::path& library, const fs::path& folder, const Layout& layout,
                      bool is_prepared) {
  ProviderSetup provider{kProviderName, library, ProviderOptions(layout, is_prepared)};
  if (const auto affinity = provider.options.find("op_affinity");
      affinity != provider.options.end())
    affinity->second = PathText(folder / kAffinityFile);
  return {.is_serial = true, .provider = std::move(provider)};
}

StatusOr<std::vector<std::string>> Prepare(const fs::path& library, const fs::path& folder,
                                           const Layout& layout,
                                           std::span<const Stage> all_stages) {
  const std::set<std::string> before = NamesIn(folder);
  for (int part = 0; part < layout.parts; ++part) {
    std::vector<Stage> stages(all_stages.begin(), all_stages.end());
    std::erase_if(stages,
                  [&](const Stage& stage) { return !stage.is_for_npu() || stage.part != part; });
    const Status status = kPrepareJob.Run(PrepareRequest(library, folder, layout, stages)).status();
    ABSL_RETURN_IF_ERROR(absl::IsAborted(status)
                             ? SystemFailure("the QNN provider failed: ", status.message())
                             : status);
    for (const Stage& stage : stages) {
      if (!fs::exists(folder / PathFromText(stage.prepared_file())))
        return CheckFailed("the QNN provider took no node of ", stage.file());
    }
  }
  std::vector<std::string> added;
  std::ranges::set_difference(NamesIn(folder), before, std::back_inserter(added));
  return added;
}

}  // namespace npuc::qnn
