#include "calibrate/forward/sweeps.h"

#include <algorithm>

#include "calibrate/forward/products.h"

namespace npuc {
namespace {

// The windows that run side by side hold about so many elements of the widest value.
constexpr int64_t kElementsInFlight = int64_t{1} << 24;
// Most heads attend to a sequence's first token above all, so an error there reaches every token.
constexpr float kFirstTokenWeight = 32;

}  // namespace

Status Sweeper::AddWindow(std::vector<int64_t> tokens) {
  Window& window = windows_.emplace_back(Window{std::ssize(tokens)});
  ABSL_ASSIGN_OR_RETURN(Arrays frame, program_.FirstFrame(std::move(tokens)));
  return Shelve(std::move(frame), 0, window);
}

Status Sweeper::Shelve(Arrays frame, size_t next_step, Window& window) {
  for (auto& [name, array] : frame) {
    if (!program_.IsReadFrom(next_step, name)) continue;
    ABSL_ASSIGN_OR_RETURN(window.values[name], store_.Put(std::move(array)));
  }
  return OkStatus();
}

Status Sweeper::Observe(const Watched& watched, std::span<const Arrays> frames,
                        Hessian& hessian) const {
  std::vector<View> inputs;
  for (const Arrays& frame : frames) {
    const auto found = frame.find(watched.name);
    if (found != frame.end() && found->second.dtype == DType::kFloat32 &&
        RowsOf(found->second).columns == watched.channels) {
      inputs.push_back(RowsOf(found->second));
    }
  }
  return hessian.Add(inputs, threads_, kFirstTokenWeight);
}

Status Sweeper::Fill(Tap& tap, std::span<Arrays> frames) const {
  const Node& mixture = *program_.segment(*tap.step).banded;
  for (Arrays& frame : frames) {
    ABSL_RETURN_IF_ERROR(
        tap.tokens.Add(frame[mixture.input(0)->name()], frame[mixture.input(1)->name()]));
  }
  return OkStatus();
}

StatusOr<std::vector<Hessian>> Sweeper::Sweep(size_t end, std::span<const Watched> watched,
                                              std::span<Tap> taps,
                                              absl::FunctionRef<void(int64_t tokens)> progress) {
  std::vector<Hessian> hessians;
  int64_t widest = 1;
  for (const Watched& each : watched) {
    hessians.emplace_back(each.channels);
    widest = std::max(widest, each.channels);
  }
  // The number of windows that run side by side does not change the results.
  const int64_t busy = int64_t{2} * (threads_ > 0 ? threads_ : UsableCores());
  const int64_t at_once =
      std::clamp<int64_t>(kElementsInFlight / widest / windows_[0].tokens, 2, busy);
  for (std::span<Window> rest = windows_; !rest.empty();) {
    const std::span<Window> own = rest.first(std::min<int64_t>(at_once, std::ssize(rest)));
    rest = rest.subspan(own.size());
    std::vector<Arrays> frames(own.size());
    for (size_t i = 0; i < own.size(); ++i) {
      for (auto& [name, handle] : std::exchange(own[i].values, {})) {
        ABSL_ASSIGN_OR_RETURN(frames[i][name], store_.Take(std::move(handle)));
      }
    }
    for (size_t step = next_step_; step <= end; ++step) {
      for (size_t i = 0; i < watched.size(); ++i) {
        if (watched[i].step == step) ABSL_RETURN_IF_ERROR(Observe(watched[i], frames, hessians[i]));
      }
      for (Tap& tap : taps) {
        if (tap.step == step) ABSL_RETURN_IF_ERROR(Fill(tap, frames));
      }
      if (step < end) ABSL_RETURN_IF_ERROR(program_.Run(step, frames));
    }
    for (size_t i = 0; i < own.size(); ++i) {
      ABSL_RETURN_IF_ERROR(Shelve(std::move(frames[i]), end, own[i]));
      progress(own[i].tokens);
    }
  }
  next_step_ = end;
  return hessians;
}

}  // namespace npuc
