"""Converts a SmolLM2 checkpoint to GGUF, at 8 bits.

    convert.py FOLDER OUTPUT

llama.cpp's own converter needs PyTorch, and conda-forge does not ship it.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import numpy.typing as npt
import safetensors

Weights = npt.NDArray[np.float32]


def widen(bfloat16: bytes, shape: list[int]) -> Weights:
    """A bfloat16 is the upper half of a float32."""
    bits = np.frombuffer(bfloat16, dtype="<u2").astype(np.uint32) << 16
    return bits.view(np.float32).reshape(shape)


def interleave(weights: Weights, heads: int) -> Weights:
    """The checkpoint rotates a head's two halves, and llama.cpp its adjacent rows."""
    halves = weights.reshape(heads, 2, -1, weights.shape[-1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    layers: int = config["num_hidden_layers"]
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(output, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["attn_q"])
    writer.add_head_count_kv(heads["attn_k"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for source, tensor in sorted(safetensors.deserialize((folder / "model.safetensors").read_bytes())):
        name = names.get_name(source, try_suffixes=[".weight"])
        if name is None:
            continue
        weights = widen(tensor["data"], tensor["shape"])
        part = name.split(".")[-2]
        if part in heads:
            weights = interleave(weights, heads[part])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
