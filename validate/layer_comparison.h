// The comparison for a target whose files can be read back as one graph of stock operators, in
// which an activation of the source keeps its name. It adds the checks "layers" and "range".
#pragma once

#include "validate/comparison.h"
#include "validate/runs/check_layers.h"

namespace npuc {

class LayerComparison : public Comparison {
 public:
  // `bundle` has open lengths, and a row of logits for each token. The caller keeps all three
  // alive.
  LayerComparison(const Model& bundle, const CallingConvention& convention,
                  const Manifest& manifest);

  StatusOr<std::optional<Restored>> Restore(const Model& exact, const CompareOptions& options,
                                            Validation& validation) final;
  Runner ReferenceRunner(const Trial& trial) final;
  StatusOr<std::optional<BundleRun>> RunBundle(Reference& reference, const Trial& trial,
                                               Validation& validation) final;
  Status Conclude(Reference& reference, const BundleRun& run, const Trial& trial,
                  Validation& validation) override;

 private:
  // Whether the device holds this node's results in fp16, and so could overflow.
  virtual bool IsInFp16(const Node& node) const = 0;
  // The largest relative error that the target's own rounding of constants explains.
  virtual double RoundingTolerance() const { return 0; }
  // Adds a failure for each constant that only the target can find, and that is not the `exact`
  // graph's.
  virtual void CheckOwnConstants(const Graph& /*exact*/, std::vector<Failure>& /*failures*/) const {
  }

  bool IsRightWithNoPadding(Reference& reference, const BundleRun& padded,
                            const Trial& trial) const;

  const Model& bundle_;
  const CallingConvention& convention_;
  const Manifest& manifest_;
  Model in_fp32_;
  LayerCheck layers_;
  // Of the reference's steps.
  std::vector<RealRows> rows_;
};

}  // namespace npuc
