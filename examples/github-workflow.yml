# Builds a model for each NPU, and gates the builds. Copy it to .github/workflows/, and make each
# expectation once:
#
#   npuc validate BUNDLE --against MODEL --expect expected/TARGET.json --update
#   echo '{"max_eval_kl_divergence": 0.3}' > expected/TARGET-quality.json
name: NPU builds
on: [push, pull_request]

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: qnn, flags: ""}
          - {target: openvino, flags: ""}
          - {target: coreml, flags: --max-seq-len 1024}
          # AMD's runtime loads only shapes that it has bins for, so keep its dyn_bins.zip at hand.
          - {target: ryzenai, flags: --strategy basic --txn-library amd/dyn_bins.zip}
    env:
      # With a commit behind the name, as in NAME@COMMIT, the build changes only when you change it.
      MODEL: hf://HuggingFaceTB/SmolLM2-135M-Instruct
      TARGET: ${{ matrix.target }}
      FLAGS: ${{ matrix.flags }}
      # Only for a gated or private model.
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
    steps:
      - uses: actions/checkout@v4
        with: {lfs: true}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # The wheel of ./dev package, from wherever you keep it.
      - run: pip install wheels/npuc-*.whl
      - run: npuc compile "$MODEL" -o bundle --target "$TARGET" $FLAGS
      - run: npuc inspect bundle --html results/inspect.html
      - run: >-
          npuc validate bundle --against "$MODEL" --expect "expected/$TARGET.json"
          --record results/recording.json --junit results/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      # Only this step sees a model that was quantized worse. Its bounds are yours to write.
      - run: >-
          npuc eval bundle --against "$MODEL" --text expected/held-out.txt --tokens 512 --layer-tokens 0
          --expect "expected/$TARGET-quality.json"
      - run: npuc run bundle "What is the capital of France?" --greedy --max-tokens 32 | grep Paris
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.target }}
          path: |
            bundle
            results
