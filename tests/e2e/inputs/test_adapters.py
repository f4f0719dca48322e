"""LoRA adapters, written and judged by peft."""

import json
import shutil

import numpy as np
import pytest
from helpers import SIZES, UNQUANTIZED, npuc, relative_error, validate
from tiny_files import with_tokenizer

from scripts.decoding import Decoding

pytestmark = pytest.mark.download

TOKENS = np.random.default_rng(0).integers(0, 320, (1, 9))
KINDS = {
    "plain": {},
    "stabilized": dict(use_rslora=True, target_modules="all-linear"),
    "patterns": dict(rank_pattern={"v_proj": 2}, alpha_pattern={r"layers\.1\..*q_proj": 40}),
    "tied tables": dict(target_modules=["embed_tokens", "lm_head"]),
    "saved modules": dict(modules_to_save=["lm_head", "input_layernorm"]),
    "biases": dict(lora_bias=True, bias="all"),
    "gpt2": dict(family="GPT2", target_modules=["c_attn", "c_proj", "wte", "wpe", "lm_head"]),
}


def write_base_and_adapter(folder, family="Qwen2", **options):
    """Gives the adapted model's logits."""
    import peft
    import torch
    import transformers

    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**SIZES, tie_word_embeddings=True)
    base = transformers.AutoModelForCausalLM.from_config(config)
    base.save_pretrained(folder / "base")
    usual = dict(r=4, lora_alpha=12, target_modules=["q_proj", "v_proj"])
    model = peft.get_peft_model(base, peft.LoraConfig(**usual | options)).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.05 * torch.randn_like(weight) * weight.requires_grad
        model.save_pretrained(folder / "adapter")
        return model(torch.from_numpy(TOKENS)).logits[0].numpy()


@pytest.mark.parametrize("kind", KINDS)
def test_an_adapter_is_merged(build, tmp_path, kind):
    expected = write_base_and_adapter(tmp_path, **KINDS[kind])
    bundle = build(tmp_path / "base", "--adapter", tmp_path / "adapter", *UNQUANTIZED)
    assert relative_error(expected, Decoding(bundle.folder).step(TOKENS)[0]) < 1e-4


def test_validation_knows_the_adapter(build, tmp_path):
    write_base_and_adapter(tmp_path)
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    bundle = build(with_tokenizer(base), "--adapter", adapter)
    assert "adapter" not in str(validate(bundle, base, "--adapter", adapter)["notes"])
    assert "give it with --adapter" in str(validate(bundle, base, exit_code=1)["notes"])
    text = ["--text", __file__, "--tokens", 8]
    evaluation = npuc("eval", bundle.folder, "--against", base, *text)
    assert "give it with --adapter" in evaluation.stdout
    assert "--adapter" in npuc("compile", adapter, "--dry-run", exit_code=2).stderr
    shutil.copytree(adapter, base, dirs_exist_ok=True)
    validate(bundle, base)


def test_other_kinds_are_refused_by_name(tmp_path):
    write_base_and_adapter(tmp_path)
    path = tmp_path / "adapter/adapter_config.json"
    config = json.loads(path.read_text())
    others = dict(
        use_dora=True, peft_type="IA3", init_lora_weights="pissa", layer_replication=[[0, 1]]
    )
    for key, value in others.items():
        path.write_text(json.dumps(config | {key: value}))
        result = npuc(
            "compile", tmp_path / "base", "--adapter", path.parent, "--dry-run", exit_code=2
        )
        assert key in result.stderr
