# Gates the builds of several models. Copy it to .github/workflows/, and make each expectation once:
#
#   npuc validate BUNDLE --against MODEL --expect expected/NAME-STRATEGY.json --update
name: NPU builds
on: [push, pull_request]

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        strategy: [basic, npu, hybrid]
        model:
          - {name: smollm2, repository: HuggingFaceTB/SmolLM2-135M-Instruct}
          - {name: qwen3, repository: Qwen/Qwen3-0.6B}
    env:
      BUILD: ${{ matrix.model.name }}-${{ matrix.strategy }}
      REPOSITORY: ${{ matrix.model.repository }}
      STRATEGY: ${{ matrix.strategy }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # The wheel of ./dev package, from wherever you keep it.
      - run: pip install wheels/npuc-*.whl huggingface_hub
      - run: hf download "$REPOSITORY" --local-dir model
      # For a bundle to deploy, give --txn-library with AMD's dyn_bins.zip in place of --kernels.
      - run: npuc compile model -o "$BUILD" --kernels v2 --strategy "$STRATEGY"
      - run: npuc inspect "$BUILD" --html "results/$BUILD.html"
      - run: >-
          npuc validate "$BUILD" --against model --expect "expected/$BUILD.json"
          --record "results/$BUILD.recording.json"
          --junit "results/$BUILD.xml" --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: "${{ env.BUILD }}", path: results}
