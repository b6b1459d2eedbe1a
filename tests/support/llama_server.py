"""llama.cpp's real server with SmolLM2-135M-Instruct, whose weights are converted to GGUF here."""

import json
import subprocess
from contextlib import contextmanager, suppress

import gguf
import httpx
import numpy as np
import safetensors

from corpusmill.clusters.local.launch import free_ports
from corpusmill.store.models import fetch_from_hub
from tests.support.data import ROOT, need
from tests.support.waiting import until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAM = ROOT / ".tools" / "llama" / "bin" / "llama-server"


def _json(name):
    return json.loads(fetch_from_hub(MODEL, name).read_bytes())


def _add_vocabulary(writer, config):
    tokenizer = _json("tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if id in special else kinds.NORMAL for id in range(len(vocabulary))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in safetensors.deserialize(fetch_from_hub(MODEL, "model.safetensors").read_bytes()):
        # bfloat16 is the upper half of a float32.
        weights = (np.frombuffer(stored["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(stored["shape"])
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring dimensions, and `transformers` those of a head's two halves.
            weights = weights.reshape(-1, 2, head // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)


def _convert(path):
    config, writer = _json("config.json"), gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_vocabulary(writer, config)
    _add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder, key):
    """Its endpoint."""
    need(PROGRAM.exists(), "needs llama.cpp: `make llama-server` installs it")
    _convert(model := folder / "model.gguf")
    [port] = free_ports(1)
    flags = "--host", "127.0.0.1", "--port", port, "--api-key", key, "--threads", 1, "--parallel", 2, "--ctx-size", 4096

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([PROGRAM, "--offline", "--model", model, *map(str, flags)], stdout=log, stderr=log) as server,
    ):
        try:
            until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
