#include "calibrate/calibrate.h"

#include <algorithm>

#include "calibrate/balance.h"
#include "calibrate/corpus.h"
#include "calibrate/matrix_file.h"
#include "calibrate/plan.h"
#include "exec/accuracy.h"
#include "exec/generation.h"
#include "ir/extract.h"
#include "passes/matrices.h"
#include "support/text.h"
#include "weights/cast.h"
#include "weights/fingerprint.h"

namespace npuc {
namespace {

constexpr uint64_t kShelfBudget = 512 * kMiB;
// A Hessian of this many channels takes 16 GiB.
constexpr int64_t kMostChannels = 65536;

// Progress counts multiplications. These are what the other work takes for each weight.
constexpr int64_t kCostOfSampledToken = 2;
constexpr int64_t kCostOfGridSearch = 2500;

Model Runnable(const Model& model, int64_t positions) {
  Model copy = CopyInFp32(model);
  FitRotaryTables(*copy.graph, positions);
  return copy;
}

std::vector<std::string> InputNames(std::span<const CalibratedMatMul> matmuls) {
  std::vector<std::string> names;
  for (const CalibratedMatMul& matmul : matmuls) names.push_back(matmul.node->input(0)->name());
  return names;
}

Status CheckModel(const Model& model, std::span<const CalibratedMatMul> matmuls) {
  if (VocabularySize(*model.graph) == 0) {
    return BadInput("the model does not look up '", kTokenInput,
                    "' in an embedding table; compile its checkpoint instead");
  }
  for (const CalibratedMatMul& matmul : matmuls) {
    if (const int64_t rows = MatrixOf(*matmul.node)->floats.dims()[0]; rows > kMostChannels) {
      return BadInput(Describe(*matmul.node), " has ", rows, " inputs, and the limit is ",
                      kMostChannels, "; spare it with --keep-float");
    }
  }
  return OkStatus();
}

class Calibrating {
 public:
  Calibrating(const Model& model, std::span<const CalibratedMatMul> matmuls, BlockFormat format,
              const Corpus& corpus, const CalibrationOptions& options)
      : format_(format),
        corpus_(corpus),
        options_(options),
        folded_(Clone(model)),
        program_(Runnable(model, corpus.window()), InputNames(matmuls), options.threads),
        solved_(matmuls.size()) {
    std::map<std::string_view, const Node*> clones;
    for (const Node* node : folded_.graph->nodes()) clones[node->name] = node;
    for (const auto& [node, factor] : matmuls) matmuls_.push_back({clones.at(node->name), factor});
  }

  StatusOr<Calibration> Run() && {
    const std::vector<Sweep> sweeps = PlanSweeps(program_, matmuls_);
    int64_t weights = 0;
    for (size_t step = 0; step < program_.size(); ++step) weights += program_.weight_count(step);
    total_ = corpus_.sampled_tokens() * kCostOfSampledToken * weights;
    for (const Sweep& sweep : sweeps) total_ += corpus_.tokens() * sweep.cost;
    for (size_t i = 0; i < matmuls_.size(); ++i) total_ += CostOfSolving(i);

    Shelf shelf(kShelfBudget);
    Sweeper sweeper(program_, shelf, options_.threads);
    const auto sampled = [&](int64_t tokens) { Advance(tokens * kCostOfSampledToken * weights); };
    ABSL_ASSIGN_OR_RETURN(auto windows, corpus_.Gather(program_, shelf, options_, sampled));
    for (std::vector<int64_t>& window : windows)
      ABSL_RETURN_IF_ERROR(sweeper.AddWindow(std::move(window)));

    ABSL_ASSIGN_OR_RETURN(auto scratch, File::CreateScratch());
    MatrixFile file(std::move(scratch), format_);
    for (const Sweep& sweep : sweeps) {
      const std::vector<Watched> watched(sweep.inputs.begin(), sweep.inputs.end());
      const auto swept = [&](int64_t tokens) { Advance(tokens * sweep.cost); };
      ABSL_ASSIGN_OR_RETURN(auto hessians, sweeper.Sweep(sweep.end, watched, swept));
      ABSL_RETURN_IF_ERROR(Solve(sweep, std::move(hessians), file));
    }
    return std::move(*this).Finish();
  }

 private:
  // As it stands, with the channel scales so far.
  Tensor MatrixAt(size_t index) const { return MatrixOf(*matmuls_[index].node)->floats; }

  int64_t CostOfSolving(size_t index) const {
    const Tensor matrix = MatrixAt(index);
    return matrix.element_count() * (kCostOfGridSearch + matrix.dims()[0]);
  }

  void Advance(int64_t cost) {
    done_ = std::min<uint64_t>(done_ + cost, total_);
    if (options_.progress) options_.progress(done_ >> 20, total_ >> 20);
  }

  // All the sweep's channel scales come first, since they change the matrices before their own.
  Status Solve(const Sweep& sweep, std::vector<Hessian> hessians, MatrixFile& file) {
    std::vector<Solver> solvers;
    std::vector<std::vector<float>> factors;
    for (size_t i = 0; i < hessians.size(); ++i) {
      const Hessian hessian = std::move(hessians[i]);
      const SharedInput& input = sweep.inputs[i];
      const Solver& solver = solvers.emplace_back(hessian, format_);
      if (!solver.is_informed()) uninformed_.push_back(input.name);
      if (solver.is_informed() && hessian.tokens() < input.channels) starved_.push_back(input.name);
      ABSL_ASSIGN_OR_RETURN(factors.emplace_back(), Balance(input, solver));
    }
    for (size_t i = 0; i < solvers.size(); ++i) {
      for (const size_t index : sweep.inputs[i].matmuls) {
        ABSL_RETURN_IF_ERROR(Within(SolveMatrix(index, solvers[i], factors[i], file),
                                    Describe(*matmuls_[index].node)));
      }
    }
    return OkStatus();
  }

  // Chooses, records and folds the input's channel scales, and gives their factors.
  StatusOr<std::vector<float>> Balance(const SharedInput& input, const Solver& solver) {
    std::vector<Tensor> matrices;
    for (const size_t index : input.matmuls) matrices.push_back(MatrixAt(index));
    std::optional<ChannelScales> scales;
    if (input.fold) {
      ABSL_ASSIGN_OR_RETURN(scales,
                            ChooseChannelScales(solver, matrices, *input.fold, options_.threads));
    }
    if (!scales) return std::vector<float>(input.channels, 1);
    input.fold->Apply(*scales);
    return FactorsOf(record_.channel_scales[input.name] = *std::move(scales));
  }

  Status SolveMatrix(size_t index, const Solver& solver, std::span<const float> factors,
                     MatrixFile& file) {
    const auto& [node, factor] = matmuls_[index];
    const Tensor source = CastFinite(MatrixAt(index), DType::kFloat32);
    ABSL_ASSIGN_OR_RETURN(
        QuantizedMatrix matrix,
        file.Add(factor == 1 ? source : Scaled(source, factor), solver, factors, options_.threads));
    ABSL_ASSIGN_OR_RETURN(
        const Fingerprint fingerprint,
        FingerprintOf(matrix, source, std::vector(matrix.n, factor), options_.threads));
    record_.matrices[node->name] = {fingerprint.checksum, fingerprint.column_error};
    solved_[index] = {std::move(matrix), [error = fingerprint.error] { return error; }};
    Advance(CostOfSolving(index));
    return OkStatus();
  }

  Calibration Finish() && {
    Calibration calibration{.record = std::move(record_), .warnings = corpus_.warnings()};
    corpus_.Describe(calibration.record);
    for (auto& solved : solved_) calibration.matrices.push_back(*std::move(solved));
    const auto warn = [&](std::span<const std::string> inputs, std::string_view what) {
      if (inputs.empty()) return;
      calibration.warnings.push_back(StrCat("in ", Plural(inputs.size(), "matmul input"),
                                            ", such as '", inputs[0], "', calibration saw ", what));
    };
    warn(starved_,
         "fewer tokens than channels, and so trusts their correlations less; more "
         "--calibration-tokens would help");
    warn(uninformed_, "no activations, or some that are not finite, and so rounds blindly");
    return calibration;
  }

  BlockFormat format_;
  const Corpus& corpus_;
  const CalibrationOptions& options_;
  // The matrices come from this copy of the model, into which the channel scales are folded.
  Model folded_;
  std::vector<CalibratedMatMul> matmuls_;
  // The activations come from the model as it was.
  Program program_;

  std::vector<std::optional<Quantization>> solved_;
  CalibrationRecord record_;
  // The names of the inputs to warn of.
  std::vector<std::string> starved_;
  std::vector<std::string> uninformed_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

StatusOr<Calibrator> MakeCalibrator(const Source& source, const CalibrationOptions& options,
                                    int64_t context) {
  ABSL_ASSIGN_OR_RETURN(Corpus corpus, Corpus::Plan(source, options, context));
  return [corpus = std::move(corpus), options](const Model& model,
                                               std::span<const CalibratedMatMul> matmuls,
                                               BlockFormat format) -> StatusOr<Calibration> {
    ABSL_RETURN_IF_ERROR(Within(CheckModel(model, matmuls), "cannot calibrate"));
    ABSL_RETURN_IF_ERROR(LoadLinearAlgebra());
    return Within(Calibrating(model, matmuls, format, corpus, options).Run(), "cannot calibrate");
  };
}

}  // namespace npuc
