// The part of onnxruntime-genai's C interface that npuc calls. Its packages have no header. The
// library is loaded on first use, and NPUC_ONNXRUNTIME_GENAI names another build of it.
#pragma once

#include <memory>

#include "support/loaded_library.h"

namespace npuc {

struct GenaiLibrary {
  // Null on success.
  using Result = struct OgaResult*;

  // When its last user goes, the library shuts down and lets go of ONNX Runtime's environment. A
  // library that cannot be loaded is a system failure.
  static StatusOr<std::shared_ptr<const GenaiLibrary>> Acquire();

  // What the library refuses is bad input.
  Status Check(Result result) const;

  void (*set_telemetry_enabled)(bool);
  void (*shut_down)();
  const char* (*result_error)(Result);
  void (*destroy_result)(Result);

  Result (*create_tokenizer)(const char* folder, void** tokenizer);
  void (*destroy_tokenizer)(void* tokenizer);
  Result (*encode)(const void* tokenizer, const char* text, void* sequences);
  Result (*apply_chat_template)(const void* tokenizer, const char* chat_template,
                                const char* messages, const char* tools, bool prompts_answer,
                                const char** text);
  Result (*update_options)(void* tokenizer, const char* const* keys, const char* const* values,
                           size_t count);
  Result (*create_stream)(const void* tokenizer, void** stream);
  void (*destroy_stream)(void* stream);
  Result (*decode)(void* stream, int32_t token, const char** text);
  void (*destroy_string)(const char* text);
  Result (*create_sequences)(void** sequences);
  void (*destroy_sequences)(void* sequences);
  size_t (*sequence_size)(const void* sequences, size_t index);
  const int32_t* (*sequence_data)(const void* sequences, size_t index);

  Result (*create_config)(const char* folder, void** config);
  void (*destroy_config)(void* config);
  Result (*overlay_config)(void* config, const char* json);
  Result (*clear_providers)(void* config);
  Result (*create_model)(const void* config, void** model);
  void (*destroy_model)(void* model);
  Result (*create_parameters)(const void* model, void** parameters);
  void (*destroy_parameters)(void* parameters);
  Result (*create_generator)(const void* model, const void* parameters, void** generator);
  void (*destroy_generator)(void* generator);
  Result (*append_tokens)(void* generator, const int32_t* tokens, size_t count);
  Result (*generate_token)(void* generator);
  Result (*get_next_tokens)(const void* generator, const int32_t** tokens, size_t* count);
  Result (*get_logits)(void* generator, void** tensor);
  Result (*set_logits)(void* generator, void* tensor);
  Result (*tensor_shape)(void* tensor, int64_t* dims, size_t rank);
  Result (*tensor_data)(void* tensor, void** data);
  void (*destroy_tensor)(void* tensor);
};

}  // namespace npuc
