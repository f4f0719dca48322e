#include "cli/terminal.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <cstdio>
#include <utility>

#include "support/os/process.h"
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

// The SGR parameter of each style.
constexpr std::string_view kColours[] = {"", "1", "32", "33", "31"};

Status WriteOut(const std::string& shown) {
  if (std::fputs(shown.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) {
    return OkStatus();
  }
  // Whoever closed the pipe has read all that they wanted.
  if (IsPipeClosed()) return OkStatus();
  return PathError({errno, std::generic_category()}, "write to", "standard output");
}

std::string Amount(ProgressBar::Unit unit, uint64_t done, uint64_t total, double seconds) {
  if (unit == ProgressBar::Unit::kSteps) return StrCat(done, " / ", total);
  const double speed = static_cast<double>(done) / seconds;
  if (unit == ProgressBar::Unit::kBytes) {
    return StrCat(FormatBytes(done), " / ", FormatBytes(total), "  ",
                  FormatBytes(static_cast<uint64_t>(speed)), "/s");
  }
  if (done == 0) return "0%";
  const auto left = static_cast<int64_t>(static_cast<double>(total - done) / speed);
  return absl::StrFormat("%d%%, %d:%02d left", 100 * done / total, left / 60, left % 60);
}

}  // namespace

Status PrintResult(const Page& page) {
  const bool has_colour = HasColour();
  std::string shown;
  for (const auto& [text, style] : page.lines()) {
    if (has_colour && style != Page::Style::kPlain) {
      absl::StrAppend(&shown, "\033[", kColours[static_cast<int>(style)], "m", Printable(text),
                      "\033[0m\n");
    } else {
      absl::StrAppend(&shown, Printable(text), "\n");
    }
  }
  return WriteOut(shown);
}

Status PrintJson(std::string_view json) {
  // JSON may hold DEL and the C1 controls as they are, but a terminal would obey them.
  std::map<std::string, std::string> escapes = {{"\x7f", "\\u007f"}};
  for (int code = 0x80; code < 0xA0; ++code)
    escapes[{'\xC2', static_cast<char>(code)}] = absl::StrFormat("\\u%04x", code);
  return WriteOut(absl::StrReplaceAll(json, escapes));
}

Status PrintText(std::string_view text) {
  std::string shown;
  for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find_first_of("\n\t"), text.size());
    absl::StrAppend(&shown, Printable(text.substr(0, end)), text.substr(end, 1));
  }
  return WriteOut(shown);
}

void Log(std::string_view line) { absl::FPrintF(stderr, "%s\n", Printable(line)); }

ProgressBar::ProgressBar(std::string label, Unit unit)
    : label_(std::move(label)), unit_(unit), is_terminal_(IsTerminal(Stream::kError)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) absl::FPrintF(stderr, "\r\033[K");
}

void ProgressBar::Update(uint64_t done, uint64_t total) {
  constexpr uint64_t kWidth = 24;
  const Clock::time_point now = Clock::now();
  const bool is_due = is_terminal_
                          ? now - last_drawn_ >= std::chrono::milliseconds(80) || done == total
                          : now - last_drawn_ >= std::chrono::seconds(30);
  if (!is_due || total == 0) return;
  last_drawn_ = now;
  drawn_ = is_terminal_;
  const uint64_t filled = kWidth * done / total;
  const double seconds = std::max(std::chrono::duration<double>(now - start_).count(), 1e-6);
  const std::string amount = Amount(unit_, done, total, seconds);
  if (!is_terminal_) return Log(StrCat(label_, ": ", amount));
  absl::FPrintF(stderr, "\r%s [%s%s] %s\033[K", label_, std::string(filled, '#'),
                std::string(kWidth - filled, ' '), amount);
}

}  // namespace npuc::cli
