#!/usr/bin/env python3
"""Other architectures than those that Plait was tuned on: `zoo_other.py FOLDER [NAME ...]`.

Race them with `ZOO_MODULE=zoo_other`.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
import torchvision.models as vision
import transformers
import zoo
from torch import nn
from zoo import Case, Function, classifier
from zoo import build as build


def segmenter(make: Callable[..., nn.Module], size: int) -> Case:
    net = make(weights_backbone=None)
    return classifier(lambda: Function(lambda image: net(image)["out"], net), size)


def detector(make: Callable[..., nn.Module], size: int) -> Case:
    """The boxes and scores of every anchor, before any are chosen."""
    net = make(weights_backbone=None)

    def heads(image: torch.Tensor) -> torch.Tensor:
        return torch.cat(list(net.head(list(net.backbone(image).values())).values()), -1)

    return classifier(lambda: Function(heads, net), size)


def unet(size: int = 256, widths: tuple[int, ...] = (16, 32, 64, 128)) -> Case:
    def block(inputs: int, outputs: int) -> nn.Module:
        first = nn.Conv2d(inputs, outputs, 3, padding=1)
        return nn.Sequential(first, nn.ReLU(), nn.Conv2d(outputs, outputs, 3, padding=1), nn.ReLU())

    down = [block(a, b) for a, b in zip((3, *widths), widths, strict=False)]
    grow = [nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1]]
    up = [block(2 * width, width) for width in widths[-2::-1]]
    classes = nn.Conv2d(widths[0], 4, 1)

    def segment(x: torch.Tensor) -> torch.Tensor:
        skips = []
        for layer in down[:-1]:
            skips.append(layer(x))
            x = F.max_pool2d(skips[-1], 2)
        x = down[-1](x)
        for larger, layer in zip(grow, up, strict=True):
            x = layer(torch.cat([skips.pop(), larger(x)], 1))
        return classes(x)

    return Function(segment, *down, *grow, *up, classes), {"image": torch.rand(1, 3, size, size)}


def speech_encoder() -> Case:
    config = transformers.Wav2Vec2Config(
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=1024,
        conv_dim=[128] * 7,
        attn_implementation="eager",
    )
    net = transformers.Wav2Vec2Model(config)
    return Function(lambda x: net(x).last_hidden_state, net), {"audio": torch.randn(1, 48_000)}


def whisper_encoder() -> Case:
    """Whisper-tiny's, on ten seconds."""
    config = transformers.WhisperConfig(max_source_positions=500, attn_implementation="eager")
    net = transformers.WhisperModel(config).encoder
    return Function(lambda x: net(x).last_hidden_state, net), {"mels": torch.randn(1, 80, 1000)}


def recurrent(layer: nn.RNNBase, batch: int, steps: int) -> Case:
    sequence = torch.randn(batch, steps, layer.input_size)
    return Function(lambda x: layer(x)[0], layer), {"sequence": sequence}


def decoder(config: transformers.PretrainedConfig, batch: int, length: int) -> Case:
    """The scores of the token that follows a prompt."""
    net = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    model = Function(lambda ids: net(ids, use_cache=False).logits[:, -1], net)
    return model, {"input_ids": torch.randint(0, config.vocab_size, (batch, length))}


def yolos() -> Case:
    """YOLOS-tiny's boxes, with half its layers."""
    config = transformers.YolosConfig(
        hidden_size=192,
        num_hidden_layers=6,
        num_attention_heads=3,
        intermediate_size=768,
        image_size=[320, 320],
        use_mid_position_embeddings=False,
        attn_implementation="eager",
    )
    net = transformers.YolosForObjectDetection(config)
    return Function(lambda x: net(x).pred_boxes, net), {"image": torch.randn(1, 3, 320, 320)}


def segformer() -> Case:
    config = transformers.SegformerConfig(num_labels=19, attn_implementation="eager")
    net = transformers.SegformerForSemanticSegmentation(config)
    return classifier(lambda: Function(lambda x: net(x).logits, net), 256)


def keyword_spotter() -> Case:
    """M5, of Dai and others, on one second of raw audio."""
    layers: list[nn.Module] = []
    for inputs, outputs, size, stride in (
        (1, 32, 80, 16),
        (32, 32, 3, 1),
        (32, 64, 3, 1),
        (64, 64, 3, 1),
    ):
        convolution = nn.Conv1d(inputs, outputs, size, stride)
        layers += [convolution, nn.BatchNorm1d(outputs), nn.ReLU(), nn.MaxPool1d(4)]
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, 35))
    return net, {"audio": torch.randn(16, 1, 16_000)}


def character_model() -> Case:
    parts = nn.Embedding(96, 64), nn.LSTM(64, 384, batch_first=True), nn.Linear(384, 96)
    model = Function(lambda ids: parts[2](parts[1](parts[0](ids))[0]), *parts)
    return model, {"input_ids": torch.randint(0, 96, (1, 80))}


LLAMA = transformers.LlamaConfig(
    vocab_size=8000,
    hidden_size=384,
    intermediate_size=1024,
    num_hidden_layers=4,
    num_attention_heads=6,
    num_key_value_heads=2,
)
GPT2 = transformers.GPT2Config(vocab_size=8000, n_embd=256, n_layer=4, n_head=4)
NEOX = transformers.GPTNeoXConfig(
    vocab_size=8000,
    hidden_size=512,
    intermediate_size=2048,
    num_hidden_layers=4,
    num_attention_heads=8,
)

MODELS: dict[str, Callable[[], Case]] = {
    "convnext_tiny": partial(classifier, vision.convnext_tiny),
    "regnet_y_400mf": partial(classifier, vision.regnet_y_400mf),
    "shufflenet_v2_16": partial(classifier, vision.shufflenet_v2_x1_0, batch=16),
    "ssdlite": partial(detector, vision.detection.ssdlite320_mobilenet_v3_large, 320),
    "unet": unet,
    "wav2vec2_small": speech_encoder,
    "lstm_16": lambda: recurrent(nn.LSTM(128, 256, 2, batch_first=True), 16, 50),
    "llama_small": partial(decoder, LLAMA, 1, 128),
    "densenet121": partial(classifier, vision.densenet121),
    "squeezenet_16": partial(classifier, vision.squeezenet1_1, batch=16),
    "swin_t": partial(classifier, vision.swin_t),
    "fcos": partial(detector, vision.detection.fcos_resnet50_fpn, 224),
    "lraspp": partial(segmenter, vision.segmentation.lraspp_mobilenet_v3_large, 512),
    "whisper_encoder": whisper_encoder,
    "gru": lambda: recurrent(nn.GRU(80, 256, 2, batch_first=True, bidirectional=True), 1, 100),
    "gpt2_small_16": partial(decoder, GPT2, 16, 32),
    # Nothing was tuned on these.
    "googlenet": partial(
        classifier, partial(vision.googlenet, aux_logits=False, init_weights=True)
    ),
    "resnext50": partial(classifier, vision.resnext50_32x4d),
    "mnasnet_16": partial(classifier, vision.mnasnet0_5, batch=16),
    "yolos": yolos,
    "segformer": segformer,
    "keywords_16": keyword_spotter,
    "char_lstm": character_model,
    "neox_small": partial(decoder, NEOX, 1, 64),
}

if __name__ == "__main__":
    zoo.main(MODELS)
