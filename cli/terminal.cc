#include "cli/terminal.h"

#include <absl/strings/str_format.h>

#include <cstdio>

#include "support/system.h"
#include "support/text.h"

namespace npuc::cli {

Status PrintResult(std::string_view text) {
  if (std::fputs(Printable(text).c_str(), stdout) >= 0 && std::fflush(stdout) == 0)
    return OkStatus();
  // Whoever closed the pipe has read all that they wanted.
  if (errno == EPIPE) return OkStatus();
  return PathError({errno, std::generic_category()}, "write to", "standard output");
}

void Log(std::string_view line) { absl::FPrintF(stderr, "%s\n", Printable(line)); }

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), enabled_(IsTerminal(Stream::kError)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) absl::FPrintF(stderr, "\r\033[K");
}

void ProgressBar::Update(uint64_t done_bytes, uint64_t total_bytes) {
  constexpr uint64_t kWidth = 24;
  const Clock::time_point now = Clock::now();
  const bool is_due =
      now - last_drawn_ >= std::chrono::milliseconds(80) || done_bytes == total_bytes;
  if (!enabled_ || !is_due || total_bytes == 0) return;
  last_drawn_ = now;
  drawn_ = true;
  const uint64_t filled = kWidth * done_bytes / total_bytes;
  const double seconds = std::max(std::chrono::duration<double>(now - start_).count(), 1e-6);
  absl::FPrintF(stderr, "\r%s [%s%s] %s / %s  %s/s\033[K", label_, std::string(filled, '#'),
                std::string(kWidth - filled, ' '), FormatBytes(done_bytes),
                FormatBytes(total_bytes),
                FormatBytes(static_cast<uint64_t>(static_cast<double>(done_bytes) / seconds)));
}

}  // namespace npuc::cli
