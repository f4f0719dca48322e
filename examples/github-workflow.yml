# Builds a model for each NPU, and gates the builds. Copy it to .github/workflows/, with npuc's wheel
# in wheels/. To gate on every count and size too, commit what this writes, and give it to --expect:
#
#   npuc validate BUNDLE --against MODEL --expect expected.json --update
name: NPU builds
on: [push, pull_request]

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          # `offload` is the least share of matmul weights on the NPU, and `loss` the most KL divergence.
          - {target: qnn, flags: "", offload: 75, loss: 0.08}
          - {target: openvino, flags: "", offload: 100, loss: 0.14}
          - {target: coreml, flags: --max-seq-len 1024, offload: 100, loss: 0.01}
          # For a bundle to deploy, add --txn-library with AMD's dyn_bins.zip.
          - {target: ryzenai, flags: --strategy basic, offload: 100, loss: 0.1}
    env:
      # With a commit behind the name, as in NAME@COMMIT, the build changes only when you change it.
      MODEL: hf://HuggingFaceTB/SmolLM2-135M-Instruct
      TARGET: ${{ matrix.target }}
      FLAGS: ${{ matrix.flags }}
      OFFLOAD: ${{ matrix.offload }}
      LOSS: ${{ matrix.loss }}
      # Only for a gated or private model.
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
    steps:
      - uses: actions/checkout@v4
        with: {lfs: true}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # The wheel of ./dev package, from wherever you keep it.
      - run: pip install wheels/npuc-*.whl
      # Python's manual stands in for a text of your own.
      - run: |
          python -c 'from pydoc_data.topics import topics; print(topics["types"])' >held-out.txt
          echo "{\"min_offload_percent\": $OFFLOAD}" >expected.json
          echo "{\"max_eval_kl_divergence\": $LOSS}" >quality.json
      - run: npuc compile "$MODEL" -o bundle --target "$TARGET" $FLAGS
      - run: npuc inspect bundle --html results/inspect.html
      - run: >-
          npuc validate bundle --against "$MODEL" --expect expected.json
          --record results/recording.json --junit results/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      # Only this step sees a model that was quantized worse.
      - run: >-
          npuc eval bundle --against "$MODEL" --text held-out.txt --tokens 512 --layer-tokens 0
          --expect quality.json
      - run: npuc run bundle "What is the capital of France?" --greedy --max-tokens 32 | grep Paris
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.target }}
          path: |
            bundle
            results
