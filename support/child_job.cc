#include "support/child_job.h"

#include <array>
#include <map>

#include "support/os/supervisor.h"
#include "support/paths.h"
#include "support/staged_folder.h"

namespace npuc {
namespace {

// In the folder through which the two processes talk.
constexpr const char* kRequestFile = "request.json";
constexpr const char* kReplyFile = "reply.json";

std::map<std::string_view, ChildJob::Work>& Jobs() {
  static std::map<std::string_view, ChildJob::Work> jobs;
  return jobs;
}

StatusOr<Json> ReadMessage(const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kLargestJsonFile));
  return ParseJson(text);
}

}  // namespace

ChildJob::ChildJob(std::string_view name, Work work) : name_(name) { Jobs()[name] = work; }

StatusOr<Json> ChildJob::Run(const Json& request,
                             std::optional<std::chrono::seconds> patience) const {
  ABSL_ASSIGN_OR_RETURN(const auto folder, TempFolder::Create());
  ABSL_RETURN_IF_ERROR(WriteFileAtomically(folder->path() / kRequestFile, DumpJson(request)));
  const std::array arguments = {std::string(kChildFlag), std::string(kJobFlag), std::string(name_),
                                PathText(folder->path())};
  ABSL_ASSIGN_OR_RETURN(const ProcessEnd end,
                        RunChild(arguments, {.is_silent = true, .patience = patience}));
  if (end.cause == ProcessEnd::Cause::kTimeout)
    return absl::AbortedError(
        StrCat("it takes more than ", patience.value_or(std::chrono::seconds()).count(), " s"));
  StatusOr<Json> reply = ReadMessage(folder->path() / kReplyFile);
  if (!reply.ok()) {
    return absl::AbortedError(StrCat(
        "it crashed or ran out of memory (",
        end.description.empty() ? StrCat("exit code ", end.exit_code) : end.description, ")"));
  }
  if (reply->contains("result")) return std::move((*reply)["result"]);
  return Status(reply->at("code").get<absl::StatusCode>(), reply->at("error").get<std::string>());
}

Status ChildJob::Serve(std::span<const std::string> arguments) {
  if (arguments.size() != 2 || !Jobs().contains(arguments[0]))
    return BadInput("npuc has no such job");
  const fs::path folder = PathFromText(arguments[1]);
  ABSL_ASSIGN_OR_RETURN(const Json request, ReadMessage(folder / kRequestFile));
  const StatusOr<Json> result = Jobs()[arguments[0]](request);
  const Json reply =
      result.ok() ? Json{{"result", *result}}
                  : Json{{"code", result.status().code()}, {"error", result.status().message()}};
  return WriteFileAtomically(folder / kReplyFile, DumpJson(reply));
}

}  // namespace npuc
