#include "cli/terminal.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <cstdio>
#include <utility>

#include "support/system.h"
#include "support/text.h"

namespace npuc::cli {

namespace {

bool HasColour() {
  const char* refused = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return IsTerminal(Stream::kOutput) && (!refused || *refused == 0) &&
         (!terminal || std::string_view(terminal) != "dumb");
}

// The SGR parameter for a line, or "". Headings start a paragraph, and are not indented.
std::string_view StyleOf(std::string_view line, bool starts_paragraph) {
  if (line.starts_with("FAILED")) return "31";
  if (line.starts_with("ok ")) return "32";
  if (line.starts_with("warning:") || line.find(" missed: ") != std::string_view::npos) return "33";
  return starts_paragraph && !line.empty() && line[0] != ' ' ? "1" : "";
}

std::string Coloured(std::string_view text) {
  bool starts_paragraph = text.find("\n\n") != std::string_view::npos;
  return absl::StrJoin(
      absl::StrSplit(text, '\n'), "\n", [&](std::string* out, std::string_view line) {
        const std::string_view style = StyleOf(line, std::exchange(starts_paragraph, line.empty()));
        *out += style.empty() ? std::string(line) : StrCat("\033[", style, "m", line, "\033[0m");
      });
}

}  // namespace

Status PrintResult(std::string_view text) {
  const std::string shown =
      HasColour() && !text.starts_with('{') ? Coloured(Printable(text)) : Printable(text);
  if (std::fputs(shown.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) {
    return OkStatus();
  }
  // Whoever closed the pipe has read all that they wanted.
  if (errno == EPIPE) return OkStatus();
  return PathError({errno, std::generic_category()}, "write to", "standard output");
}

void Log(std::string_view line) { absl::FPrintF(stderr, "%s\n", Printable(line)); }

ProgressBar::ProgressBar(std::string label, Unit unit)
    : label_(std::move(label)), unit_(unit), enabled_(IsTerminal(Stream::kError)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) absl::FPrintF(stderr, "\r\033[K");
}

void ProgressBar::Update(uint64_t done, uint64_t total) {
  constexpr uint64_t kWidth = 24;
  const Clock::time_point now = Clock::now();
  const bool is_due = now - last_drawn_ >= std::chrono::milliseconds(80) || done == total;
  if (!enabled_ || !is_due || total == 0) return;
  last_drawn_ = now;
  drawn_ = true;
  const uint64_t filled = kWidth * done / total;
  const double seconds = std::max(std::chrono::duration<double>(now - start_).count(), 1e-6);
  const auto speed = static_cast<uint64_t>(static_cast<double>(done) / seconds);
  const std::string amount =
      unit_ == Unit::kSteps
          ? StrCat(done, " / ", total)
          : StrCat(FormatBytes(done), " / ", FormatBytes(total), "  ", FormatBytes(speed), "/s");
  absl::FPrintF(stderr, "\r%s [%s%s] %s\033[K", label_, std::string(filled, '#'),
                std::string(kWidth - filled, ' '), amount);
}

}  // namespace npuc::cli
