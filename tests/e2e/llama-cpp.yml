# The judge of what a GGUF file means.
name: llama-cpp
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp 9222 cpu*
