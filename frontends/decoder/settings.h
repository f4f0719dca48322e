// Looks up a family's settings in config.json or in the metadata of a GGUF file.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/keys.h"

namespace npuc {

// Errors are recorded in the status of the keys.
class SettingReader {
 public:
  static SettingReader OfConfig(const Keys& config) { return {config, false}; }
  static SettingReader OfGguf(const Keys& metadata) { return {metadata, true}; }

  bool Read(const Setting<bool>& setting) const;
  int64_t Read(const Setting<int64_t>& setting) const;
  double Read(const Setting<double>& setting) const;
  Activation Read(const Setting<Activation>& setting) const;
  // An integer that may be 0.
  int64_t ReadCount(const Setting<int64_t>& setting) const;
  // A soft cap. Null or 0.0 turns it off and gives 0, while a missing key gives the fallback.
  double ReadCap(const Setting<double>& setting) const;

  // The feed-forward part of a layer without its tensors: the family's experts if the model has any
  // and `may_route`, and otherwise an MLP of the `width`.
  FeedForward ReadFeedForward(const Family& family, int64_t width, bool may_route) const;
  // Shares keys and values, and gives the layers their own inputs. The decoder's layers must be
  // set.
  Status FinishLayers(Decoder& decoder) const;
  // Sets the decoder's multipliers, its logit cap, and the norms beside the usual ones. Its family
  // and sizes must be set.
  void ReadScales(Decoder& decoder, bool has_output_norms) const;

 private:
  SettingReader(const Keys& keys, bool is_gguf) : keys_(keys), is_gguf_(is_gguf) {}

  Mlp ReadMlp(const MlpTraits& traits, int64_t width) const;
  Router ReadRouter(const RouterTraits& traits) const;
  // 0 if the model has no experts.
  int64_t ReadExpertCount(const ExpertTraits& traits) const;

  template <typename T>
  std::string_view KeyOf(const Setting<T>& setting) const {
    return is_gguf_ ? setting.gguf_key : setting.key;
  }

  const Keys& keys_;
  bool is_gguf_;
};

}  // namespace npuc
